#include "graph/describe.hpp"

namespace ulna {
namespace {

Dimension dimension_of(Index dim, const std::map<Index, Symbol>& symbols) {
  if (is_known(dim)) return {.size = dim};
  const auto symbol = symbols.find(dim);
  if (symbol == symbols.end()) return {.dynamic = true};
  return {.size = symbol->second.default_size, .dynamic = true, .name = symbol->second.name};
}

}  // namespace

TensorInfo info_of(std::string name, const TensorType& type, const std::map<Index, Symbol>& symbols) {
  TensorInfo info{.name = std::move(name), .dtype = type.dtype};
  if (type.ranked) {
    std::vector<Dimension>& shape = info.shape.emplace();
    for (const Index dim : type.shape) shape.push_back(dimension_of(dim, symbols));
  }
  if (type.quant) {
    info.scales = type.quant->scales;
    info.zero_points = type.quant->zero_points;
    info.quantized_axis = type.quant->axis;
  }
  return info;
}

}  // namespace ulna
