#include "core/buffer.hpp"
#include "core/os/file.hpp"
#include "formats/import.hpp"
#include "runtime/api.hpp"

namespace ulna {
namespace {

Dimension dimension_of(Index dim, const std::map<Index, Symbol>& symbols) {
  if (is_known(dim)) return {.size = dim};
  const auto symbol = symbols.find(dim);
  if (symbol == symbols.end()) return {.dynamic = true};
  return {.size = symbol->second.default_size, .dynamic = true, .name = symbol->second.name};
}

}  // namespace

std::string_view version() { return ULNA_VERSION; }

Model load(const std::filesystem::path& path) {
  const std::string quoted = quote(path.native());
  const std::string prefix = quoted.substr(1, quoted.size() - 2) + ": ";
  try {
    return Model(std::make_shared<const Model::Impl>(Model::Impl{prefix, import_model(os::map_file(path), path)}));
  } catch (const Error& error) {
    fail("{}{}", prefix, error.what());
  }
}

Model load(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  // FlatBuffers are read in place, and need their alignment.
  if (!owner || !is_aligned(bytes.data(), DType::Int64)) {
    const auto copy = std::make_shared<Buffer>(std::ssize(bytes));
    std::ranges::copy(bytes, copy->data());
    bytes = {copy->data(), bytes.size()};
    owner = copy;
  }
  return Model(std::make_shared<const Model::Impl>(Model::Impl{"", import_model({bytes, std::move(owner)}, "")}));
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
  for (std::size_t i = 0; i < values.size(); ++i) {
    const TensorType& type = graph.type(values[i]);
    TensorInfo& info = infos.emplace_back(TensorInfo{.name = names[i], .dtype = type.dtype});
    if (type.ranked) {
      std::vector<Dimension>& shape = info.shape.emplace();
      for (const Index dim : type.shape) shape.push_back(dimension_of(dim, data.symbols));
    }
    if (type.quant) {
      info.scales = type.quant->scales;
      info.zero_points = type.quant->zero_points;
      info.quantized_axis = type.quant->axis;
    }
  }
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
