#include "core/log.hpp"
#include "core/os/file.hpp"
#include "core/stopwatch.hpp"
#include "formats/import.hpp"
#include "graph/describe.hpp"
#include "runtime/api.hpp"

namespace ulna {
namespace {

Model make_model(const std::string& prefix, const Limits& limits, FunctionRef<ModelData()> import) {
  const Stopwatch stopwatch;
  const auto model = std::make_shared<Model::Impl>(Model::Impl{prefix, {}, 0, std::make_shared<Budget>(limits)});
  try {
    const EnforceLimits enforced(model->budget);
    model->data = import();
  } catch (const Error& error) {
    fail("{}{}", prefix, error.what());
  }
  model->import_ms = stopwatch.ms();
  log_at(LogLevel::Info, "{}loaded as {}", prefix, model->data.format);
  return Model(model);
}

}  // namespace

std::string_view version() { return ULNA_VERSION; }

Model load(const std::filesystem::path& path, const LoadOptions& options) { return load(path, options, FileUse::Map); }

Model load(const std::filesystem::path& path, const LoadOptions& options, FileUse use) {
  const std::string quoted = quote(path.native());
  return make_model(quoted.substr(1, quoted.size() - 2) + ": ", options.limits, [&] {
    const SharedBytes file = use == FileUse::Map ? os::map_file(path) : aligned_copy(os::map_file(path).bytes);
    return import_model(file, path, options.operators);
  });
}

Model load(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, const LoadOptions& options) {
  // FlatBuffers are read in place, and need their alignment.
  const bool stays = owner && is_aligned(bytes.data(), DType::Int64);
  return make_model("", options.limits, [&] {
    return import_model(stays ? SharedBytes{bytes, std::move(owner)} : aligned_copy(bytes), "", options.operators);
  });
}

const Entry& Model::Impl::entry(std::string_view name) const {
  std::string names;
  for (const Entry& candidate : data.entries) {
    if (name.empty() || candidate.name == name) return candidate;
    names += (names.empty() ? "" : ", ") + quote(candidate.name);
  }
  fail("{}there is no entry {}. The model has {}", prefix, quote(name), names);
}

std::vector<TensorInfo> Model::Impl::describe(const Graph& graph, std::span<const ValueId> values,
                                              std::span<const std::string> names) const {
  std::vector<TensorInfo> infos;
  infos.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    infos.push_back(info_of(names[i], graph.type(values[i]), data.symbols));
  return infos;
}

std::string_view Model::format() const { return impl_->data.format; }

std::vector<std::string> Model::entries() const {
  std::vector<std::string> names;
  for (const Entry& entry : impl_->data.entries) names.push_back(entry.name);
  return names;
}

std::vector<TensorInfo> Model::inputs(std::string_view entry) const {
  const Entry& found = impl_->entry(entry);
  return impl_->describe(found.graph, found.graph.inputs(), found.input_names);
}

std::vector<TensorInfo> Model::outputs(std::string_view entry) const {
  const Entry& found = impl_->entry(entry);
  return impl_->describe(found.graph, found.graph.outputs(), found.output_names);
}

const std::map<std::string, std::string>& Model::metadata() const { return impl_->data.metadata; }

}  // namespace ulna
