// TensorFlow's ways of moving elements, which TFLite and Arm NN both took over.
#pragma once

#include "formats/compose/composer.hpp"

namespace ulna::compose {

/// The entries of a strided slice: lists of `count` numbers, and a bit in each mask.
struct SliceEntries {
  Index count = 0;
  ValueId begin = kNoValue;
  ValueId end = kNoValue;
  ValueId strides = kNoValue;
  std::int32_t begin_mask = 0;
  std::int32_t end_mask = 0;
  std::int32_t ellipsis_mask = 0;
  std::int32_t new_axis_mask = 0;
  std::int32_t shrink_axis_mask = 0;
  /// An end is a distance from its start.
  bool offset = false;
};

ValueId strided_slice(const Composer& c, ValueId x, const SliceEntries& entries);

/// For a list of `count` axes.
ValueId reverse(const Composer& c, ValueId x, ValueId axes, Index count);

/// From a pair for each axis to Pad's order.
ValueId pad_amounts(const Composer& c, ValueId pairs);

/// How the `spatial` axes after the first, of a tensor of that rank, are cut into blocks.
struct Blocks {
  int rank = 0;
  Index spatial = 0;
  /// A list.
  ValueId sizes = kNoValue;
  /// A pair for each spatial axis: what is padded before cutting, or cropped after joining.
  ValueId margins = kNoValue;
};

ValueId space_to_batch(const Composer& c, ValueId x, const Blocks& blocks);
ValueId batch_to_space(const Composer& c, ValueId x, const Blocks& blocks);

}  // namespace ulna::compose
