#include "reports/json.hpp"

#include <nlohmann/json.hpp>

#include "backends/cpu/isa.hpp"
#include "core/os/processor.hpp"
#include "diagnosis/times.hpp"
#include "runtime/api.hpp"

namespace ulna::reports {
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

template <class Item, class Convert>
Json list_of(const std::vector<Item>& items, const Convert& convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const Inspection::Memory& memory) {
  return {{"weights", memory.weights},
          {"arena", memory.arena},
          {"scratch", memory.scratch},
          {"tensors", memory.tensors},
          {"total", memory.total()}};
}

Json describe(const Profile::Node& node, double all_ms) {
  const auto type = [](const TensorInfo& info) {
    return Json{{"dtype", name_of(info.dtype)}, {"shape", shape_of(info)}};
  };
  const auto source = [](const GraphInfo::Source& each) { return Json{{"name", each.name}, {"op", each.op}}; };
  const auto declined = [](const Profile::DeclinedFusion& each) {
    return Json{{"name", each.name}, {"op", each.op}, {"fusion", each.fusion}, {"reason", each.reason}};
  };
  const bool has_limit = node.least_ms > 0 && node.ms > 0;
  return {{"name", node.name},
          {"op", node.op},
          {"backend", node.backend},
          {"kernel", node.kernel},
          {"ms", node.ms},
          {"share", all_ms > 0 ? node.ms / all_ms : 0},
          {"calls", node.calls},
          {"flops", node.flops},
          {"bytes", node.bytes},
          {"share_of_limit", has_limit ? Json(node.least_ms / node.ms) : Json()},
          {"limit", has_limit ? Json(node.is_memory_bound ? "bandwidth" : "compute") : Json()},
          {"sources", list_of(node.sources, source)},
          {"inputs", list_of(node.inputs, type)},
          {"outputs", list_of(node.outputs, type)},
          {"attributes", node.attributes},
          {"fallback_reason", text_or_null(node.fallback_reason)},
          {"declined_fusions", list_of(node.declined, declined)},
          {"feeders", node.feeders}};
}

Json describe(const Profile::Limits& limits) {
  const auto bandwidth = [](const Profile::Limits::Bandwidth& each) {
    return Json{{"working_set_bytes", each.working_set_bytes}, {"gigabytes_per_second", each.gigabytes_per_second}};
  };
  return {{"backend", limits.backend},
          {"float_gflops", limits.float_gflops},
          {"int8_gflops", limits.int8_gflops > 0 ? Json(limits.int8_gflops) : Json()},
          {"bandwidths", list_of(limits.bandwidths, bandwidth)}};
}

Json describe(const Difference& difference) {
  return {{"max_abs_error", difference.max_abs_error},
          {"max_abs_reference", difference.max_abs_reference},
          {"snr_db", difference.snr_db},
          {"non_finite_mismatches", difference.non_finite_mismatches},
          {"same_shape", difference.has_same_shape},
          {"within_tolerance", difference.excess <= 1}};
}

Json describe(const Comparison::Layer& layer) {
  Json json = {{"name", layer.name}, {"op", layer.op}, {"tensor", layer.tensor}};
  json.update(describe(layer.accumulated));
  json.update({{"nans", layer.nans}, {"reference_nans", layer.reference_nans}});
  json.update(layer.isolated
                  ? Json{{"isolated", describe(*layer.isolated)}}
                  : Json{{"original_tensor", layer.original_tensor}, {"clipped_share", layer.clipped_share}});
  return json;
}

}  // namespace

std::map<std::string, int> count_by_backend(const std::vector<NodeInfo>& nodes) {
  std::map<std::string, int> counts;
  for (const NodeInfo& node : nodes) ++counts[node.backend];
  return counts;
}

std::string to_json(const Benchmark& benchmark) {
  return dump({{"median_ms", benchmark.median_ms},
               {"min_ms", benchmark.min_ms},
               {"p99_ms", benchmark.p99_ms},
               {"first_result_ms", benchmark.first_result_ms},
               {"driver_ms", benchmark.driver_ms},
               {"runs", benchmark.runs},
               {"threads", benchmark.threads},
               {"arena_bytes", benchmark.arena_bytes},
               {"isa", benchmark.isa},
               {"device", text_or_null(benchmark.device)},
               {"on_device", benchmark.on_device},
               {"placement", count_by_backend(benchmark.nodes)}});
}

std::string to_json(const Model& model, const Inspection& inspection) {
  const auto name = [](const TensorInfo& info) { return info.name; };
  Json signatures = Json::array();
  for (const std::string& entry : model.entries()) {
    signatures.push_back({{"name", entry},
                          {"inputs", list_of(model.inputs(entry), name)},
                          {"outputs", list_of(model.outputs(entry), name)}});
  }
  std::map<std::string, std::size_t> metadata;
  for (const auto& [key, value] : model.metadata()) metadata[key] = value.size();
  Json json = {{"format", model.format()},
               {"entries", model.entries()},
               {"signatures", signatures},
               {"inputs", describe(inspection.inputs)},
               {"outputs", describe(inspection.outputs)},
               {"metadata_bytes", metadata},
               {"operators", inspection.operators},
               {"parameters", inspection.parameters},
               {"parameter_bytes", inspection.parameter_bytes},
               {"obstacles", inspection.obstacles}};
  if (!inspection.obstacles.empty()) {
    json["error"] = model.impl().prefix + list_obstacles(inspection.obstacles, inspection.obstacles.size());
    return dump(json);
  }
  Json fallbacks = Json::array();
  for (const NodeInfo& node : inspection.nodes) {
    if (node.fallback_reason.empty()) continue;
    fallbacks.push_back(
        {{"name", node.name}, {"op", node.op}, {"backend", node.backend}, {"reason", node.fallback_reason}});
  }
  json.update({{"placement", count_by_backend(inspection.nodes)},
               {"fallbacks", fallbacks},
               {"flops", inspection.flops},
               {"memory", {{"host", describe(inspection.host)}, {"device", describe(inspection.device)}}},
               {"caveats", inspection.caveats}});
  return dump(json);
}

std::string to_json(const Program& program, const Profile& profile) {
  const double all_ms = diagnosis::sum_of_ms(profile);
  const std::string& prefix = program.impl().prefix;
  const auto phase = [](const Profile::Phase& each) { return Json{{"name", each.name}, {"ms", each.ms}}; };
  const auto block = [](const Profile::Block& each) {
    return Json{{"offset", each.offset},
                {"bytes", each.bytes},
                {"first_node", each.first_node},
                {"last_node", each.last_node},
                {"on_device", each.is_on_device}};
  };
  return dump({{"model", prefix.substr(0, prefix.rfind(':'))},
               {"cpu", os::cpu_name()},
               {"isa", cpu::name_of(cpu::chosen_isa())},
               {"threads", program.threads()},
               {"device", text_or_null(program.device())},
               {"median_ms", profile.median_ms},
               {"nodes_ms", all_ms},
               {"runs", profile.runs},
               {"phases", list_of(profile.phases, phase)},
               {"limits", list_of(profile.limits, [](const Profile::Limits& each) { return describe(each); })},
               {"nodes", list_of(profile.nodes, [&](const Profile::Node& each) { return describe(each, all_ms); })},
               {"arena", list_of(profile.arena, block)}});
}

std::string to_json(const Comparison& comparison) {
  constexpr std::array kCauses = {"", "layer", "fusion", "accumulation", "quantization"};
  const auto place = [&](int index) {
    if (index < 0) return Json();
    const Comparison::Layer& layer = comparison.layers[index];
    return Json{{"index", index}, {"name", layer.name}, {"op", layer.op}, {"tensor", layer.tensor}};
  };
  const auto output = [](const Comparison::Output& each) {
    Json json = {{"name", each.name}};
    json.update(describe(each.from_reference));
    if (each.from_expected) json["expected"] = describe(*each.from_expected);
    return json;
  };
  return dump({{"tolerance", comparison.tolerance},
               {"first_divergent", place(comparison.first_divergent)},
               {"cause", text_or_null(kCauses.at(static_cast<std::size_t>(comparison.cause)))},
               {"first_nan", place(comparison.first_nan)},
               {"outputs", list_of(comparison.outputs, output)},
               {"nodes", list_of(comparison.layers, [](const Comparison::Layer& each) { return describe(each); })}});
}

std::string to_trace(const Profile& profile) {
  Json events = Json::array();
  std::map<std::string, std::size_t> tracks;
  const auto add = [&](const std::string& track, const std::string& name, double start_ms, double ms, Json args) {
    const auto [found, is_new] = tracks.try_emplace(track, tracks.size() + 1);
    if (is_new)
      events.push_back(
          {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", found->second}, {"args", {{"name", track}}}});
    events.push_back({{"name", name},
                      {"cat", track},
                      {"ph", "X"},
                      {"ts", 1000 * start_ms},
                      {"dur", 1000 * ms},
                      {"pid", 1},
                      {"tid", found->second},
                      {"args", std::move(args)}});
  };
  double loaded_ms = 0;
  for (const auto& [name, ms] : profile.phases)
    add("loading", name, std::exchange(loaded_ms, loaded_ms + ms), ms, Json::object());
  for (const Profile::Call& call : profile.timeline) {
    const Profile::Node& node = profile.nodes[call.node];
    add(node.backend, node.name, loaded_ms + call.start_ms, call.ms,
        {{"op", node.op},
         {"kernel", node.kernel},
         {"attributes", node.attributes},
         {"flops", node.flops / node.calls},
         {"bytes", node.bytes / node.calls}});
  }
  return dump({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

}  // namespace ulna::reports
