#include <nlohmann/json.hpp>

#include "cli/compile.hpp"
#include "cli/reports.hpp"

namespace ulna::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace); }

/// A dimension is its size, or else its name, or else null.
Json shape_of(const TensorInfo& info) {
  if (!info.shape) return nullptr;
  Json shape = Json::array();
  for (const Dimension& d : *info.shape)
    shape.push_back(d.size >= 0 ? Json(d.size) : d.name.empty() ? Json() : Json(d.name));
  return shape;
}

Json describe(const std::vector<TensorInfo>& infos) {
  Json list = Json::array();
  for (const TensorInfo& info : infos) {
    Json dynamic_axes = Json::array();
    for (std::size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      if ((*info.shape)[axis].dynamic) dynamic_axes.push_back(axis);
    }
    Json quantization;
    if (!info.scales.empty()) {
      quantization = {{"scales", info.scales}, {"zero_points", info.zero_points}, {"axis", info.quantized_axis}};
    }
    list.push_back({{"name", info.name},
                    {"dtype", name_of(info.dtype)},
                    {"shape", shape_of(info)},
                    {"dynamic_axes", dynamic_axes},
                    {"quantization", quantization}});
  }
  return list;
}

}  // namespace

std::string to_json(const BenchReport& report) {
  return dump({{"median_ms", report.median_ms},
               {"min_ms", report.min_ms},
               {"p99_ms", report.p99_ms},
               {"first_result_ms", report.first_result_ms},
               {"driver_ms", report.driver_ms},
               {"runs", report.runs},
               {"threads", report.threads},
               {"arena_bytes", report.arena_bytes},
               {"isa", report.isa},
               {"device", report.device.empty() ? Json() : Json(report.device)},
               {"on_device", report.on_device},
               {"placement", count_by(report.nodes, &NodeInfo::backend)}});
}

std::string to_json(const InspectReport& report) {
  Json json = {{"format", report.format},           {"entries", report.entries},
               {"inputs", describe(report.inputs)}, {"outputs", describe(report.outputs)},
               {"metadata_bytes", report.metadata}, {"operators", report.operators}};
  if (!report.nodes) {
    json["error"] = report.error;
    return dump(json);
  }
  json["placement"] = count_by(*report.nodes, &NodeInfo::backend);
  json["fallbacks"] = Json::array();
  for (const NodeInfo& node : *report.nodes) {
    if (node.fallback_reason.empty()) continue;
    json["fallbacks"].push_back(
        {{"name", node.name}, {"op", node.op}, {"backend", node.backend}, {"reason", node.fallback_reason}});
  }
  return dump(json);
}

}  // namespace ulna::cli
