#include "backends/cpu/broadcast.hpp"

namespace ulna::cpu {

BroadcastMap::BroadcastMap(const BoundMapKernel& bound, std::span<const TensorType* const> operands,
                           const TensorType& y)
    : bound_(bound), count_(static_cast<int>(operands.size())), y_width_(width_of(y.dtype)) {
  std::array<Ints, 3> given;
  for (int i = 0; i < count_; ++i) {
    given[i] = broadcast_strides(operands[i]->shape, y.shape);
    strides_[i] = {0, 0};
    widths_[i] = width_of(operands[i]->dtype);
  }
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (y.shape[axis] == 1) continue;
    bool merges = true;
    for (int i = 0; i < count_; ++i) merges &= strides_[i].back() == given[i][axis] * y.shape[axis];
    if (shape_.back() != 1 && !merges) {
      shape_.push_back(1);
      for (int i = 0; i < count_; ++i) strides_[i].push_back(0);
    }
    shape_.back() *= y.shape[axis];
    for (int i = 0; i < count_; ++i) strides_[i].back() = given[i][axis];
  }
}

bool BroadcastMap::run(const std::array<const std::byte*, 3>& operands, std::byte* y, const Team& team) const {
  const int row_axis = shape_.size() - 2;
  const Index rows = shape_[row_axis];
  const Index columns = shape_.back();
  // Threads share out pieces: whole rows, or the parts of long ones.
  const Index across = ceil_div(columns, kElementsPerTask);
  bool failed = false;
  team.run_ranges(element_count(shape_) / columns * across, kElementsPerTask / columns,
                  [&](Index piece, Index last, int) {
                    MapArgs args = bound_.args;
                    args.failed = &failed;
                    args.y_stride = columns;
                    const std::array sources = {&args.a, &args.b, &args.c};
                    for (; piece < last; piece += args.rows) {
                      const Index row = piece / across;
                      const Index column = piece % across * kElementsPerTask;
                      args.rows = across > 1 ? 1 : std::min(last - row, rows - row % rows);
                      args.columns = std::min(kElementsPerTask, columns - column);
                      args.y = y + (row * columns + column) * y_width_;
                      std::array<Index, 3> offsets = {};
                      for (Index axis = row_axis, rest = row; axis >= 0; rest /= shape_[axis--]) {
                        for (int i = 0; i < count_; ++i) offsets[i] += rest % shape_[axis] * strides_[i][axis];
                      }
                      for (int i = 0; i < count_; ++i) {
                        const Ints& strides = strides_[i];
                        *sources[i] = {operands[i] + (offsets[i] + column * strides.back()) * widths_[i],
                                       strides[row_axis], strides.back() == 0, sources[i]->form};
                      }
                      bound_.kernel(args);
                    }
                  });
  return !failed;
}

}  // namespace ulna::cpu
