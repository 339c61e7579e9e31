#include "backends/cpu/gemm.hpp"

#include <utility>

#include "core/os/topology.hpp"

namespace ulna::cpu {
namespace {

/// With fewer pixels to a block, reading the weights from memory takes longer than multiplying by them.
constexpr Index kFewestPixels = 48;
/// A larger block gained nothing on a Xeon with 2 MB of L2.
constexpr Index kMostBlockBytes = 256 << 10;
constexpr Index kMostSmallBlockPixels = 384;
/// About a tenth of a second, since the deadline is looked at only between blocks.
constexpr Index kMostBlockMultiplications = Index{1} << 32;
/// Integer sums are scaled to bytes so many columns at a time: a cache line of output.
constexpr Index kSumColumns = 64;
/// Room for those and one panel more, in an odd number of cache lines, so that rows spread over the cache's sets.
constexpr Index kMostSumStride = 112;

/// The `part`-th of `parts` nearly equal shares of `count` starts here.
Index share(Index count, Index part, Index parts) { return count * part / parts; }

}  // namespace

Gemm::Gemm(const Context& context, Product product, ProductEnd end, int threads)
    : kernels_(context.kernels),
      product_(std::move(product)),
      end_(std::move(end)),
      layout_(product_, kernels_),
      weights_(context.node(product_.node).inputs[1]),
      packed_(packed_constant(context, product_, layout_)),
      stages_(product_.on_bytes || product_.narrows || product_.taps() != 1 ||
              std::ranges::any_of(product_.axes, &ProductAxis::is_padded)),
      stager_(RowStager::for_tiles(layout_.family())) {
  choose_blocks(threads);
  lay_out_scratch();
}

void Gemm::choose_blocks(int threads) {
  const auto& [d, h, w] = product_.axes;
  const Index planes = product_.images * product_.groups * d.output;
  const Index plane_pixels = h.output * w.output;
  const Index pixel_bytes =
      product_.in_channels * stager_.to_width * std::min(h.stride, h.kernel) * std::min(w.stride, w.kernel);
  const os::CacheSizes caches = os::cache_sizes();
  // A block's input should stay in the L2 cache while the panels pass over it. Where the weights stay there from
  // block to block, a block can be small enough for L1.
  const Index large = std::min(caches.l2 / 4, kMostBlockBytes) / std::max<Index>(1, pixel_bytes);
  resident_ = layout_.matrix_bytes() <= caches.l2 / 4;
  const Index small = caches.l1 / 2 / (pixel_bytes + 4 * std::min(product_.out_channels, kSumColumns));
  const Index tile_rows = layout_.family().rows;
  Index pixels = std::max(kFewestPixels, resident_ ? std::min(small, kMostSmallBlockPixels) : large);
  pixels = std::max(pixels / tile_rows, Index{4}) * tile_rows;
  // A window's rows are staged for each block, so a block should have a few of its own.
  if (h.kernel > 1) pixels = std::max(pixels, std::min(4 * w.output, large));
  const Index per_pixel = product_.taps() * product_.in_channels * round_up(product_.out_channels, kernels_.lanes);
  pixels = std::min(pixels, std::max(kMostBlockMultiplications / std::max<Index>(1, per_pixel),
                                     4 * std::max(tile_rows, kFewestPixels)));

  const Index tasks = std::min<Index>(Index{4} * threads, product_.multiplications() / kMultiplicationsPerTask);
  is_serial_ = threads == 1 || tasks < 2;
  Index blocks = ceil_div(plane_pixels, pixels);
  if (!is_serial_) {
    // Threads share the smaller of the input and the weights, and each reads its own part of the larger.
    if (layout_.matrix_bytes() > plane_pixels * pixel_bytes && planes < tasks)
      splits_ = std::min<Index>(threads, layout_.panels());
    const Index most_blocks = std::max<Index>(1, plane_pixels / (resident_ ? 12 : kFewestPixels));
    blocks = std::max(blocks, std::min(ceil_div(tasks, planes * splits_), most_blocks));
    const Index wanted = ceil_div(stages_ ? threads : tasks, planes * blocks);
    if (wanted > splits_) splits_ = std::min(round_up(wanted, splits_), layout_.panels());
    // Reading weights twice is better than leaving a thread idle.
    blocks = std::max(blocks, std::min(threads / (planes * splits_), plane_pixels / 12));
    if (planes * splits_ % threads != 0 && blocks > 1) blocks = std::min(round_up(blocks, threads), plane_pixels);
  }
  // Rows of y must be evenly spaced in a block.
  row_blocks_ = h.y_step == w.output * w.y_step ? std::min(blocks, h.output) : h.output;
  column_blocks_ = row_blocks_ < h.output ? 1 : std::clamp<Index>(blocks / h.output, 1, w.output);
  blocks_ = planes * row_blocks_ * column_blocks_;
}

void Gemm::lay_out_scratch() {
  const auto& [d, h, w] = product_.axes;
  const std::array<Index, 3> most = {1, ceil_div(h.output, row_blocks_), ceil_div(w.output, column_blocks_)};
  for (int i = 0; i < 3; ++i) {
    const ProductAxis& axis = product_.axes[i];
    sample_[i] = axis.kernel == 1 ? axis.stride : 1;
    staged_[i] = axis.kernel == 1 ? most[i] : std::max<Index>(1, axis.span(most[i]));
  }
  sample_[0] = d.dilation;
  staged_[0] = d.kernel;
  staged_pixel_ = product_.in_channels * stager_.to_width;
  // Where pixels are whole steps deep and rows nearly fill the tiles, these can read the staged input after all.
  const Index even_rows = layout_.family().even_rows;
  const Index narrowest = w.output / column_blocks_;
  unfolds_ = layout_.unfolds() && (product_.taps() <= 1 || even_rows == 0 || staged_pixel_ % kAlignment != 0 ||
                                   4 * narrowest < 3 * round_up(most[2], even_rows));
  if (unfolds_) {
    // An odd number of cache lines spreads the rows of a tile over the cache's sets.
    const Index window =
        even_rows > 0 ? (ceil_div(layout_.depth() * 4, kAlignment) | 1) * kAlignment : layout_.depth() * 4;
    (product_.taps() == 1 ? staged_pixel_ : unfolded_pixel_) = window;
  }
  const Index runs_across = w.dilation == 1 ? std::min<Index>(1, w.kernel) : w.kernel;
  for (Index run = 0; run < d.kernel * h.kernel * runs_across; ++run) {
    const Index row = run / runs_across / h.kernel * staged_[1] + run / runs_across % h.kernel * h.dilation;
    run_offsets_.push_back((row * staged_[2] + run % runs_across * w.dilation) * staged_pixel_);
  }
  const Index pixels = most[1] * most[2] + even_rows;
  // The last words of a run may reach past it, into what zero weights ignore.
  const Index staged_bytes = stages_ ? element_count({staged_[0], staged_[1], staged_[2], staged_pixel_}) +
                                           even_rows * w.stride * staged_pixel_ + kAlignment
                                     : 0;
  staged_at_ = round_up(pixels * Index{sizeof(Index)}, kAlignment);
  unfolded_at_ = staged_at_ + round_up(staged_bytes, kAlignment);
  sums_at_ = unfolded_at_ + round_up(checked_mul(pixels, unfolded_pixel_), kAlignment);
  row_sums_at_ = sums_at_ + (product_.on_bytes ? pixels * kMostSumStride * 4 : 0);
  scratch_bytes_ = row_sums_at_ + (layout_.needs_row_sums() ? (pixels + kernels_.lanes) * 4 : 0);
}

void Gemm::describe(Step& step) const {
  step.reads.push_back({product_.bias});
  step.thread_scratch = std::max(step.thread_scratch, scratch_bytes_);
  if (packed_ != nullptr) return;
  step.reads.push_back({.value = weights_, .any_alignment = true});
  step.shared_scratch = std::max(step.shared_scratch, checked_mul(product_.matrices, layout_.matrix_bytes()));
}

Gemm::Block Gemm::block_of(Index index) const {
  const auto& [d, h, w] = product_.axes;
  const auto take = [&index](Index count) { return count == 1 ? 0 : std::exchange(index, index / count) % count; };
  const Index group = take(product_.groups);
  const Index across = take(column_blocks_);
  const Index down = take(row_blocks_);
  const Index plane = take(d.output);
  const Index row = share(h.output, down, row_blocks_);
  const Index column = share(w.output, across, column_blocks_);
  return {index,
          group,
          {plane, row, column},
          share(h.output, down + 1, row_blocks_) - row,
          share(w.output, across + 1, column_blocks_) - column};
}

void Gemm::point_at_input(const Block& block, const Tensors& tensors, const RowStager& stager, std::byte* scratch,
                          GemmArgs& args) const {
  const auto& [d, h, w] = product_.axes;
  const Index image = product_.pairs.empty() ? block.image : product_.pairs[block.image].image;
  const Index pixel_bytes = tensors.x_stride * stager.from_width;
  const std::byte* x = tensors.x + image * product_.x_image_rows() * pixel_bytes +
                       block.group * product_.in_channels * stager_.from_width;
  std::array<Index, 3> first{};
  for (int i = 0; i < 3; ++i) first[i] = block.first[i] * product_.axes[i].stride - product_.axes[i].before;
  Index down = h.stride * w.input * pixel_bytes;
  Index across = w.stride * pixel_bytes;
  if (stages_) {
    const Index rows = h.kernel == 1 ? block.rows : h.span(block.rows);
    const Index columns = w.kernel == 1 ? block.columns : w.span(block.columns);
    // Pixels that are staged as the tiles' rows follow each other with no gaps.
    const Index width = product_.taps() == 1 ? columns : staged_[2];
    for (Index plane = 0; plane < staged_[0] && layout_.runs() > 0; ++plane) {
      for (Index row = 0; row < rows; ++row) {
        const Index z = first[0] + plane * sample_[0];
        const Index y = first[1] + row * sample_[1];
        const bool inside = z >= 0 && z < d.input && y >= 0 && y < h.input;
        stager.stage({inside ? x + (z * h.input + y) * w.input * pixel_bytes : nullptr, tensors.x_stride, w.input,
                      first[2], sample_[2], columns, product_.in_channels},
                     scratch + staged_at_ + (plane * staged_[1] + row) * width * staged_pixel_,
                     staged_pixel_ / stager.to_width);
      }
    }
    args.x = scratch + staged_at_;
    down = h.stride / sample_[1] * width * staged_pixel_;
    across = w.stride / sample_[2] * staged_pixel_;
  } else {
    args.x = x + ((first[0] * h.input + first[1]) * w.input + first[2]) * pixel_bytes;
  }
  if (unfolds_) {
    unfold(block, down, across, scratch, args);
    if (unfolded_pixel_ > 0) across = unfolded_pixel_;
    down = block.columns * across;
  }
  auto* offsets = reinterpret_cast<Index*>(scratch);
  args.row_offsets = offsets;
  args.rows = block.rows * block.columns;
  for (Index row = 0; row < block.rows; ++row) {
    for (Index column = 0; column < block.columns; ++column) *offsets++ = row * down + column * across;
  }
}

void Gemm::unfold(const Block& block, Index down, Index across, std::byte* scratch, GemmArgs& args) const {
  const Index stride = unfolded_pixel_ > 0 ? unfolded_pixel_ : staged_pixel_;
  const Index window_bytes = layout_.run_length() * stager_.to_width;
  std::byte* const windows = scratch + (unfolded_pixel_ > 0 ? unfolded_at_ : staged_at_);
  for (Index row = 0; row < block.rows && unfolded_pixel_ > 0; ++row) {
    for (Index run = 0; run < std::ssize(run_offsets_); ++run) {
      const Index bytes = window_bytes / std::ssize(run_offsets_);
      kernels_.copy_bytes({.rows = block.columns,
                           .columns = bytes,
                           .a = {args.x + row * down + run_offsets_[run], across},
                           .y = windows + row * block.columns * stride + run * bytes,
                           .y_stride = stride});
    }
  }
  const Index padding = layout_.depth() * 4 - window_bytes;
  for (Index pixel = 0; pixel < block.rows * block.columns && product_.narrows && padding > 0; ++pixel)
    std::memset(windows + pixel * stride + window_bytes, 0, padding);
  args.x = windows;
}

void Gemm::store_sums(const Tensors& tensors, const Region& region, const std::int32_t* sums, Index stride) const {
  const Index first = region.first_row * tensors.y_stride + region.first_column;
  const Index y_stride = region.row_step * tensors.y_stride;
  if (end_.scales == nullptr) {
    kernels_.copy_bytes({.rows = region.rows,
                         .columns = region.columns * 4,
                         .a = {sums, stride * 4},
                         .y = tensors.y + first * 4,
                         .y_stride = y_stride * 4});
    return;
  }
  const auto scale = [&](Index first_row, Index rows, Index joined) {
    kernels_.scale_ints_to_bytes({.rows = rows,
                                  .columns = joined * region.columns,
                                  .a = {sums + first_row * stride, joined * stride},
                                  .b = {end_.scales + region.first_column},
                                  .y = tensors.y + first + first_row * y_stride,
                                  .y_stride = joined * y_stride,
                                  .output = end_.output});
  };
  if (region.columns != stride || stride != y_stride || stride > kMostRepeatedScales) return scale(0, region.rows, 1);
  // Short rows with no gaps are taken several at a time, to fill the vectors.
  scale(0, region.rows / kScaleRepeats, kScaleRepeats);
  scale(region.rows / kScaleRepeats * kScaleRepeats, 1, region.rows % kScaleRepeats);
}

/// The largest of the input, residual and output of the block that comes next, if its pixels follow these.
std::span<const std::byte> Gemm::next_activations(const Frame& frame, const Tensors& tensors, const Block& block,
                                                  Index y_row) const {
  const Index rows = block.rows * block.columns;
  const Index width = stager_.from_width;
  const auto after = [&](const std::byte* data, Index stride) {
    return std::span(data + (y_row + rows) * stride * width, rows * stride * width);
  };
  if (product_.is_pointwise() && product_.pairs.empty() && product_.in_channels > product_.out_channels)
    return after(tensors.x, tensors.x_stride);
  return end_.residual != kNoValue ? after(frame.read(end_.residual), frame.row_stride(end_.residual))
                                   : after(tensors.y, tensors.y_stride);
}

void Gemm::multiply(const Frame& frame, const Tensors& tensors, const Block& block, Index split,
                    const std::byte* matrix, std::byte* scratch, GemmArgs& args) const {
  const auto& [d, h, w] = product_.axes;
  const Index first_panel = share(layout_.panels(), split, splits_);
  const Index last_panel = share(layout_.panels(), split + 1, splits_);
  const Index group_column = block.group * product_.out_channels;
  const Index y_row = product_.y_first_row + block.image * product_.y_image_rows + block.first[0] * d.y_step +
                      block.first[1] * h.y_step + block.first[2] * w.y_step;
  const Index y_stride = tensors.y_stride;
  const GemmFamily& family = layout_.family();
  if (family.enter != nullptr) family.enter();
  auto* sums = reinterpret_cast<std::int32_t*>(scratch + sums_at_);
  if (layout_.needs_row_sums()) {
    // Each row's vector holds its sum in every lane, and the next row's overwrites all but the first.
    GemmArgs ones = args;
    ones.weights = matrix + layout_.offset(layout_.panels());
    ones.columns = kernels_.lanes;
    ones.y = scratch + row_sums_at_;
    ones.y_stride = 1;
    family.panel[0](ones);
    args.row_sums = static_cast<const std::int32_t*>(ones.y);
  }
  // The last vector of a lone panel's row may reach into the next row, which is written after it.
  const Index sum_stride = layout_.panels() == 1 && !layout_.needs_row_sums() && family.even_rows == 0
                               ? product_.out_channels
                               : std::min(round_up(product_.out_channels, kernels_.lanes), kMostSumStride);
  const bool fetches_activations = resident_ && block.follows;
  const std::span<const std::byte> activations =
      fetches_activations ? next_activations(frame, tensors, block, y_row) : std::span<const std::byte>();
  args.y_stride = product_.on_bytes ? sum_stride : y_stride * w.y_step;
  args.residual_stride = frame.row_stride(end_.residual) * w.y_step;
  // The columns from here on are still sums.
  Index pending = group_column + layout_.first_column(first_panel);
  for (Index panel = first_panel; panel < last_panel; ++panel) {
    const Index column = group_column + layout_.first_column(panel);
    const Index end = group_column + layout_.first_column(panel + 1);
    if (fetches_activations) {
      args.prefetch_bytes = std::ssize(activations) / (last_panel - first_panel);
      args.prefetch = activations.data() + (panel - first_panel) * args.prefetch_bytes;
    } else {
      // What lies after the last panel is mostly the first of the next layer.
      args.prefetch = matrix + layout_.offset(panel + 1 == last_panel && block.leads ? first_panel : panel + 1);
      args.prefetch_bytes = layout_.offset(panel + 1) - layout_.offset(panel);
    }
    if (product_.bias != kNoValue) args.bias = frame.read(product_.bias) + column * 4;
    if (end_.residual != kNoValue)
      args.residual = frame.read<float>(end_.residual) + y_row * frame.row_stride(end_.residual) + column;
    args.y =
        product_.on_bytes ? static_cast<void*>(sums + column - pending) : tensors.y + (y_row * y_stride + column) * 4;
    layout_.multiply(matrix, panel, args);
    if (!product_.on_bytes || (end - pending < kSumColumns && panel + 1 < last_panel)) continue;
    store_sums(tensors, {y_row, args.rows, pending, end - pending, w.y_step}, sums, sum_stride);
    pending = end;
  }
  if (family.leave != nullptr) family.leave();
  const Index first_column = layout_.first_column(first_panel);
  end_.chain.run(frame, {y_row, args.rows, group_column + first_column, layout_.first_column(last_panel) - first_column,
                         w.y_step});
}

GemmArgs Gemm::start_args(const RowStager& stager) const {
  GemmArgs args{};
  args.run_offsets = run_offsets_.data();
  args.runs = unfolds_ ? layout_.runs() : std::ssize(run_offsets_);
  args.depth = layout_.depth() * layout_.runs() / std::max<Index>(1, args.runs);
  args.output = end_.output;
  args.x_zero_point = stager.fill;
  return args;
}

void Gemm::run_pixels(const Frame& frame, const Tensors& tensors, Index first, Index count, std::byte* scratch) const {
  const RowStager stager = RowStager::for_tiles(layout_.family(), tensors.x_form);
  const Index blocks = ceil_div(count, ceil_div(product_.pixels(), column_blocks_));
  for (Index block = 0; block < blocks; ++block) {
    const Index begin = share(count, block, blocks);
    const Index pixels = share(count, block + 1, blocks) - begin;
    GemmArgs args = start_args(stager);
    point_at_input({0, 0, {0, 0, begin}, 1, pixels}, tensors, stager, scratch, args);
    multiply(frame, tensors, {0, 0, {0, 0, first + begin}, 1, pixels, false, true}, 0, packed_, scratch, args);
  }
}

void Gemm::run(const Frame& frame, const Tensors& tensors) const {
  const RowStager stager = RowStager::for_tiles(layout_.family(), tensors.x_form);
  const Team alone(frame.team().deadline());
  const Team& team = is_serial_ ? alone : frame.team();
  if (packed_ == nullptr) layout_.pack(product_, frame.read(weights_), frame.shared_scratch(), team);
  const std::byte* packed = packed_ != nullptr ? packed_ : frame.shared_scratch();
  team.run(splits_ * blocks_, [&](Index task, int thread) {
    Block block = block_of(task % blocks_);
    block.leads = task % blocks_ + 1 < blocks_ && product_.matrices == 1;
    block.follows = task % blocks_ > 0 && block.leads;
    std::byte* scratch = frame.thread_scratch(thread);
    GemmArgs args = start_args(stager);
    point_at_input(block, tensors, stager, scratch, args);
    const Index matrix = product_.pairs.empty() ? block.group : product_.pairs[block.image].matrix;
    multiply(frame, tensors, block, task / blocks_, packed + matrix * layout_.matrix_bytes(), scratch, args);
  });
}

}  // namespace ulna::cpu
