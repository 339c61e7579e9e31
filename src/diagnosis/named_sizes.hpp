#pragma once

#include "core/shape.hpp"
#include "ulna/ulna.hpp"

namespace ulna::diagnosis {

/// The sizes that a caller has set for named dimensions, such as the length that a mask shares with its tokens.
class NamedSizes {
 public:
  /// `declared` are the model's inputs. Options::shapes sets sizes, and so does a tensor at an input's place in
  /// `given`.
  NamedSizes(const std::vector<TensorInfo>& declared, const Options& options, std::span<const Tensor> given = {});

  bool sets(const Dimension& dimension) const { return dimension.dynamic && sizes_.contains(dimension.name); }
  /// A dimension that is not set keeps the file's size, or else gets 1.
  Shape shape_for(const std::vector<Dimension>& dimensions) const;

 private:
  std::map<std::string, Index> sizes_;
};

}  // namespace ulna::diagnosis
