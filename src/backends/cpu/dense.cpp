#include "backends/cpu/dense.hpp"

namespace ulna::cpu {
namespace {

/// A weight that is read from memory for one row costs as much as so many multiplications in a tile.
constexpr Index kCostOfWeight = 2;
/// Narrow weights are widened so deep at a time, which stays in the cache.
constexpr Index kWidenedDepth = 256;
/// With fewer rows to a block, widening the weights again costs too much.
constexpr Index kFewestBlockRows = 48;

/// The arguments for the rows and the columns from those on.
MatVecArgs part_from(MatVecArgs args, Index row, Index column) {
  args.x += row * args.x_stride;
  args.y += row * args.y_stride + column;
  if (args.bias != nullptr) args.bias += column;
  if (args.residual != nullptr) args.residual += row * args.residual_stride + column;
  return args;
}

class Dense {
 public:
  Dense(const Context& context, const Product& product, Interval clamp)
      : end_(context, product.node, clamp, true),
        bias_(product.bias),
        rows_(product.pixels()),
        depth_(product.in_channels),
        columns_(product.out_channels) {}

  Step start_step(std::string_view name) const {
    Step step = end_.start_step(name);
    step.reads.push_back({bias_});
    return step;
  }

  MatVecArgs args(const Frame& frame, const std::byte* weights) const {
    return {.x = frame.read<float>(end_.x),
            .x_stride = frame.row_stride(end_.x),
            .rows = rows_,
            .depth = depth_,
            .weights = weights,
            .columns = columns_,
            .bias = frame.read<float>(bias_),
            .y = frame.write<float>(end_.chain.output()),
            .y_stride = frame.row_stride(end_.chain.output()),
            .residual = frame.read<float>(end_.residual),
            .residual_stride = frame.row_stride(end_.residual),
            .output = end_.output};
  }

  void follow(const Frame& frame, const Region& region) const { end_.chain.run(frame, region); }

 private:
  ProductEnd end_;
  ValueId bias_;
  Index rows_;
  Index depth_;
  Index columns_;
};

void lower_floats(const Context& context, const Product& product, Interval clamp) {
  const PanelLayout layout(product, context.kernels);
  Dense dense(context, product, clamp);
  Step step = dense.start_step("matrix-vector");
  // Panels may differ in width, so the tasks count them as columns.
  Product of_panels = product;
  of_panels.in_channels *= ceil_div(product.out_channels, layout.panels());
  of_panels.out_channels = layout.panels();
  step.kernel = make_kernel([&kernels = context.kernels, layout, dense = std::move(dense),
                             tasks = DenseTasks(context, of_panels, 1),
                             weights = packed_constant(context, product, layout)](const Frame& frame) {
    const MatVecArgs args = dense.args(frame, weights);
    tasks.run(frame, [&](const Region& panels, int) {
      const Index first = panels.first_column;
      const Index last = first + panels.columns;
      multiply_few_rows(kernels, layout, args, first, last);
      dense.follow(frame,
                   {0, args.rows, layout.first_column(first), layout.first_column(last) - layout.first_column(first)});
    });
  });
  context.lowering.add(std::move(step));
}

/// A few rows read the narrow panels as they are. For more, a task widens each panel and uses the float tiles.
class NarrowKernel {
 public:
  NarrowKernel(const Context& context, const Product& product, Interval clamp, const NarrowWeights& weights)
      : kernels_(context.kernels),
        dense_(context, product, clamp),
        w_(weights),
        tasks_(context, product, w_.width),
        rows_(product.pixels()) {
    groups_at_a_time_ = ceil_div(w_.groups, ceil_div(w_.groups * w_.form.group, kWidenedDepth));
  }

  Step start_step() const {
    Step step = dense_.start_step(rows_ <= kMostNarrowMatVecRows ? "narrow matrix-vector" : "narrow gemm");
    step.thread_scratch = 4 * std::max(groups_at_a_time_ * w_.form.group * w_.width,
                                       kMostNarrowMatVecRows * w_.groups * (w_.form.group + 1));
    return step;
  }

  void operator()(const Frame& frame) const {
    const MatVecArgs whole = dense_.args(frame, w_.data);
    tasks_.run(frame, [&](const Region& region, int thread) {
      MatVecArgs args = part_from(whole, region.first_row, region.first_column);
      args.rows = region.rows;
      args.weights += region.first_column / w_.width * w_.panel_bytes();
      args.panel_bytes = w_.panel_bytes();
      args.columns = region.columns;
      args.narrow = w_.form;
      args.scratch = reinterpret_cast<float*>(frame.thread_scratch(thread));
      if (rows_ > kMostNarrowMatVecRows || !kernels_.matvec_narrow(args)) multiply_widened(args);
      dense_.follow(frame, region);
    });
  }

 private:
  void multiply_widened(const MatVecArgs& all) const {
    constexpr Index kOneRun = 0;
    std::array<Index, DenseTasks::kMostRows> offsets;
    for (Index row = 0; row < all.rows; ++row) offsets[row] = row * all.x_stride * 4;
    for (Index group = 0; group < w_.groups; group += groups_at_a_time_) {
      const Index groups = std::min(groups_at_a_time_, w_.groups - group);
      const Index k = group * w_.form.group;
      for (Index column = 0; column < all.columns; column += w_.width) {
        const MatVecArgs args = part_from(all, 0, column);
        const Index columns = std::min(w_.width, all.columns - column);
        const auto vectors = static_cast<int>(ceil_div(columns, kernels_.lanes));
        const std::byte* narrow = all.weights + column / w_.width * all.panel_bytes + group * w_.form.group_bytes;
        kernels_.widen_panel({narrow, w_.form, groups, vectors, all.scratch});
        kernels_.gemm_float.panel[vectors - 1]({
            .x = reinterpret_cast<const std::byte*>(all.x + k),
            .row_offsets = offsets.data(),
            .rows = all.rows,
            .run_offsets = &kOneRun,
            .runs = 1,
            .depth = std::min(groups * w_.form.group, all.depth - k),
            .weights = reinterpret_cast<const std::byte*>(all.scratch),
            .columns = columns,
            .bias = group == 0 ? args.bias : nullptr,
            .y = args.y,
            .y_stride = all.y_stride,
            .residual = group == 0 ? args.residual : args.y,
            .residual_stride = group == 0 ? all.residual_stride : all.y_stride,
            .output = group + groups == w_.groups ? all.output : OutputForm{},
            .prefetch = column + columns < all.columns ? narrow + all.panel_bytes
                                                       : all.weights + (group + groups) * w_.form.group_bytes,
            .prefetch_bytes = groups * w_.form.group_bytes,
        });
      }
    }
  }

  const KernelSet& kernels_;
  Dense dense_;
  NarrowWeights w_;
  DenseTasks tasks_;
  Index rows_;
  Index groups_at_a_time_;
};

}  // namespace

DenseTasks::DenseTasks(const Context& context, const Product& product, Index width, Index rows)
    : rows_(product.pixels()),
      columns_(product.out_channels),
      unit_(rows_ <= kMostNarrowMatVecRows ? width * kMostStreams : width),
      blocks_(ceil_div(rows_, std::clamp(rows, kFewestBlockRows, kMostRows))) {
  const Index threads = context.lowering.threads();
  const Index work = (rows_ + kCostOfWeight) * product.in_channels * columns_;
  // A second task for each thread lets one that is early help one that is late.
  const Index tasks = std::min(threads > 1 ? 2 * threads : 1, work / kMultiplicationsPerTask);
  if (blocks_ > threads) blocks_ = round_up(blocks_, threads);
  ranges_ = std::clamp<Index>(ceil_div(tasks, blocks_), 1, ceil_div(columns_, unit_));
  if (ranges_ > threads) ranges_ -= ranges_ % threads;
}

void DenseTasks::run(const Frame& frame, FunctionRef<void(const Region&, int)> task) const {
  const auto first_row = [&](Index block) { return rows_ * block / blocks_; };
  const auto first_column = [&](Index range) {
    return std::min(columns_, ceil_div(columns_, unit_) * range / ranges_ * unit_);
  };
  frame.team().run(blocks_ * ranges_, [&](Index index, int thread) {
    const Index block = index / ranges_;
    const Index range = index % ranges_;
    task({first_row(block), first_row(block + 1) - first_row(block), first_column(range),
          first_column(range + 1) - first_column(range)},
         thread);
  });
}

void multiply_few_rows(const KernelSet& kernels, const PanelLayout& layout, const MatVecArgs& whole, Index first,
                       Index last) {
  while (first < last) {
    // The wider panels come first.
    Index end = last;
    while (layout.vectors(end - 1) != layout.vectors(first)) --end;
    MatVecArgs args = part_from(whole, 0, layout.first_column(first));
    args.weights += layout.offset(first);
    args.panel_bytes = layout.offset(first + 1) - layout.offset(first);
    args.vectors = layout.vectors(first);
    args.columns = layout.first_column(end) - layout.first_column(first);
    kernels.matvec(args);
    first = end;
  }
}

bool lower_if_dense(const Context& context, const Product& product, Interval clamp) {
  const bool is_dense = product.matrices == 1 && product.groups == 1 &&
                        std::ranges::all_of(product.axes, &ProductAxis::is_pointwise) &&
                        context.graph().constant(context.node(product.node).inputs[1]) != nullptr;
  if (!is_dense) return false;
  if (product.on_bytes) return lower_if_integer_dense(context, product, clamp);
  if (const std::optional<NarrowWeights> weights = NarrowWeights::of(context, product)) {
    NarrowKernel kernel(context, product, clamp, *weights);
    Step step = kernel.start_step();
    step.kernel = make_kernel(std::move(kernel));
    context.lowering.add(std::move(step));
    return true;
  }
  if (product.narrows || product.pixels() > kMostMatVecRows) return false;
  lower_floats(context, product, clamp);
  return true;
}

}  // namespace ulna::cpu
