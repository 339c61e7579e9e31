#include "diagnosis/named_sizes.hpp"

namespace ulna::diagnosis {

NamedSizes::NamedSizes(const std::vector<TensorInfo>& declared, const Options& options, std::span<const Tensor> given) {
  for (std::size_t i = 0; i < declared.size(); ++i) {
    std::vector<Index> shape = i < given.size() ? given[i].shape() : std::vector<Index>();
    if (const auto asked = options.shapes.find(declared[i].name); asked != options.shapes.end()) shape = asked->second;
    if (!declared[i].shape || declared[i].shape->size() != shape.size()) continue;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::string& name = (*declared[i].shape)[axis].name;
      if (!name.empty()) sizes_.emplace(name, shape[axis]);
    }
  }
}

Shape NamedSizes::shape_for(const std::vector<Dimension>& dimensions) const {
  Shape shape;
  for (const Dimension& dimension : dimensions) {
    shape.push_back(sets(dimension) ? sizes_.at(dimension.name) : dimension.size < 0 ? 1 : dimension.size);
  }
  return shape;
}

}  // namespace ulna::diagnosis
