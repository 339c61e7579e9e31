#include "runtime/profiler.hpp"

#include <algorithm>
#include <iomanip>
#include <numeric>

#include "basics/text.hpp"
#include "network/fields.hpp"
#include "runtime/backends.hpp"

namespace ulna::compat {
namespace {

using Members = std::vector<std::string>;

std::string decimal(double value) { return concat(std::fixed, std::setprecision(6), value); }

/// An object or an array whose first line is indented by `depth` tabs.
std::string block(const Members& members, int depth, std::string_view brackets = "{}") {
  std::string text(1, brackets[0]);
  for (const std::string& member : members) {
    text.append(&member == members.data() ? "\n" : ",\n").append(depth + 1, '\t').append(member);
  }
  return text.append("\n").append(depth, '\t') + brackets[1];
}

std::string member(std::string_view key, const std::string& json) { return json_string(key) + ": " + json; }
std::string text_member(std::string_view key, std::string_view text) { return member(key, json_string(text)); }

std::string measurement(const std::string& key, const std::vector<double>& values, int depth) {
  Members raw;
  for (const double value : values) raw.push_back(decimal(value));
  return member(key, block({text_member("type", "Measurement"), member("raw", block(raw, depth + 1, "[]")),
                            text_member("unit", "us")},
                           depth));
}

void add_tensors(Members& members, const char* side, const std::vector<armnn::TensorInfo>& infos, int depth) {
  for (int i = 0; const armnn::TensorInfo& info : infos) {
    const bool has_rank = info.GetShape().GetDimensionality() != armnn::Dimensionality::NotSpecified;
    members.push_back(member(concat(side, " ", i++),
                             block({text_member("Shape", concat(info.GetShape())),
                                    text_member("DataType", GetDataTypeName(info.GetDataType())),
                                    text_member("Num Dims", has_rank ? concat(info.GetNumDimensions()) : "?")},
                                   depth)));
  }
}

/// Sets the time of the last of `runs`.
void note(Event& event, std::size_t runs, double start, double duration) {
  event.starts.resize(runs - 1);
  event.durations.resize(runs - 1);
  event.starts.push_back(start);
  event.durations.push_back(duration);
}

void write_rows(std::ostream& out, const Event& event) {
  const std::vector<double>& times = event.durations;
  if (times.empty()) return;
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  const auto [least, most] = std::ranges::minmax(times);
  out << '\t' << std::setw(50) << event.title;
  for (const double time : {total / static_cast<double>(times.size()), least, most, total})
    out << ' ' << std::setw(12) << decimal(time / 1e3);
  out << ' ' << std::setw(9) << times.size() << (event.step.name.empty() ? "" : "  " + quote(event.step.name)) << '\n';
  for (const Event& child : event.children) write_rows(out, child);
}

}  // namespace

double microseconds_now() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Profiler::describe(const std::string& name, const Layer& layer) {
  if (layer.model || layer.inputs.empty() || layer.outputs.empty()) return;
  LayerDetails details{layer.guid, GetLayerTypeAsCString(layer.type)};
  for (const InputSlot& slot : layer.inputs) details.inputs.push_back(slot.GetTensorInfo());
  for (const OutputSlot& slot : layer.outputs) details.outputs.push_back(slot.info);
  for (const Field& field : fields_of(*layer.descriptor)) details.fields.emplace_back(field.name, field.text());
  const std::scoped_lock lock(mutex_);
  layers_.emplace(name, std::move(details));
}

const Profiler::LayerDetails* Profiler::layer_of(const Event& event) const {
  const auto found = layers_.find(event.step.name);
  return found != layers_.end() ? &found->second : nullptr;
}

void Profiler::record_phase(const char* key, const char* title, double start) {
  const std::scoped_lock lock(mutex_);
  note(phases_.emplace_back(Event{key, title}), 1, start, microseconds_now() - start);
}

void Profiler::record_run(const Moments& moments, const std::vector<StepTime>& steps) {
  const std::scoped_lock lock(mutex_);
  const std::size_t runs = inference_.starts.size() + 1;
  Event& execute = inference_.children[2];
  note(inference_, runs, moments.inputs, moments.end - moments.inputs);
  note(inference_.children[0], runs, moments.inputs, moments.outputs - moments.inputs);
  note(inference_.children[1], runs, moments.outputs, moments.start - moments.outputs);
  note(execute, runs, moments.start, moments.end - moments.start);
  for (Event& event : execute.children) note(event, runs, 0, 0);

  std::map<std::pair<std::string, std::string>, int> met;
  for (const StepTime& step : steps) {
    const auto [place, is_new] =
        places_.emplace(std::tuple(step.name, step.kernel, met[{step.name, step.kernel}]++), execute.children.size());
    if (is_new) {
      Event& event = execute.children.emplace_back(Event{.key = "", .step = step});
      const LayerDetails* layer = layer_of(event);
      event.title = event.key = concat(names_of_ours(step.backend).workload,
                                       layer != nullptr ? layer->type : printable(step.op), "Workload_Execute");
    }
    note(execute.children[place->second], runs, moments.start + step.start_ms * 1e3, step.ms * 1e3);
  }
}

std::string Profiler::json_of(const Event& event, int depth, int& number) const {
  const std::string suffix = concat("_#", ++number);
  Members members = {text_member("type", "Event")};
  if (const LayerDetails* layer = layer_of(event)) members.push_back(text_member("GUID", concat(layer->guid)));
  if (const char* timer = names_of_ours(event.step.backend).timer; timer != nullptr && !event.step.kernel.empty()) {
    members.push_back(measurement(concat(timer, "/0: ", event.step.kernel, suffix), event.durations, depth + 1));
  }
  std::vector<double> stops;
  std::ranges::transform(event.starts, event.durations, std::back_inserter(stops), std::plus());
  members.push_back(measurement("Wall clock time" + suffix, event.durations, depth + 1));
  members.push_back(measurement("Wall clock time (Start)" + suffix, event.starts, depth + 1));
  members.push_back(measurement("Wall clock time (Stop)" + suffix, stops, depth + 1));
  for (const Event& child : event.children) members.push_back(json_of(child, depth + 1, number));
  return member(event.key + suffix, block(members, depth));
}

std::string Profiler::details_json(int& number) const {
  const std::string key = concat("layer_details_#", ++number);
  Members records;
  for (const Event& event : inference_.children[2].children) {
    Members members = {text_member("Name", event.key), text_member("LayerName", event.step.name),
                       text_member("Kernel", event.step.kernel)};
    if (const LayerDetails* layer = layer_of(event)) {
      members.push_back(text_member("GUID", concat(layer->guid)));
      add_tensors(members, "Input", layer->inputs, 4);
      add_tensors(members, "Output", layer->outputs, 4);
      for (const auto& [name, text] : layer->fields) members.push_back(text_member(name, text));
    }
    records.push_back(member(concat(event.key, "_#", ++number), block(members, 3)));
  }
  return member(key, block(records, 2));
}

void Profiler::Print(std::ostream& out) const {
  const std::scoped_lock lock(mutex_);
  Members members;
  int number = 0;
  if (details_ != armnn::ProfilingDetailsMethod::Undefined) members.push_back(details_json(number));
  if (details_ != armnn::ProfilingDetailsMethod::DetailsOnly) {
    for (const Event& phase : phases_) members.push_back(json_of(phase, 2, number));
    if (!inference_.starts.empty()) members.push_back(json_of(inference_, 2, number));
  }
  out << block({member("ArmNN", block(members, 1))}, 0) << '\n' << std::flush;
}

void Profiler::AnalyzeEventsAndWriteResults(std::ostream& out) const {
  const std::scoped_lock lock(mutex_);
  out << "Event Stats - Name | Avg (ms) | Min (ms) | Max (ms) | Total (ms) | Count\n";
  for (const Event& phase : phases_) write_rows(out, phase);
  write_rows(out, inference_);
}

}  // namespace ulna::compat
