// Attention in one step, which reads and writes the heads where they lie. A task is a block of one head's queries.
#include "backends/cpu/attention.hpp"

#include "backends/attention_form.hpp"
#include "backends/cpu/kernels/attention.hpp"
#include "backends/cpu/product.hpp"

namespace ulna::cpu {
namespace {

class AttentionKernel {
 public:
  AttentionKernel(const Context& context, AttentionForm form)
      : kernels_(context.kernels),
        form_(std::move(form)),
        heads_(form_.q.shape[1]),
        queries_(form_.q.shape[2]),
        keys_(form_.k.shape[2]),
        in_rows_(2 * queries_ < kernels_.lanes && form_.k.strides[3] == 1 && form_.v.strides[3] == 1),
        block_(in_rows_ ? 1 : kernels_.block_queries),
        blocks_(ceil_div(queries_, block_)) {
    for (const AttentionForm::Edit& edit : form_.edits) {
      edit_strides_.push_back(
          broadcast_strides(context.type(edit.operand).shape, {form_.q.shape[0], heads_, queries_, keys_}));
    }
    if (form_.start != kNoValue) {
      start_dtype_ = context.type(form_.start).dtype;
      start_stride_ = context.type(form_.start).size() == 1 ? 0 : 1;
    }
    const auto whole = [&](Index count) { return round_up(count, kernels_.lanes); };
    floats_ = in_rows_ ? whole(keys_) : (whole(form_.k.shape[3]) + whole(form_.v.shape[3]) + kKeysAtATime) * block_;
  }

  Step start_step() const {
    Step step{.name = "attention",
              .nodes = form_.nodes,
              .reads = {{form_.q.value}, {form_.k.value}, {form_.v.value}, {form_.start}, {form_.sinks}},
              .writes = {{form_.y.value}},
              .thread_scratch = (floats_ + gathered_floats(form_.k) + gathered_floats(form_.v)) * 4};
    for (const AttentionForm::Edit& edit : form_.edits) step.reads.push_back({edit.operand});
    return step;
  }

  void operator()(const Frame& frame) const {
    const Index work = std::max<Index>(block_, 4) * keys_ * (form_.k.shape[3] + form_.v.shape[3]);
    const auto run = [&](Index task, Index last, int thread) {
      while (task < last) {
        const Index first = task % blocks_;
        const Index count = std::min(blocks_ - first, last - task);
        run_blocks(frame, task / blocks_ / heads_, task / blocks_ % heads_, first, first + count,
                   reinterpret_cast<float*>(frame.thread_scratch(thread)));
        task += count;
      }
    };
    frame.team().run_ranges(form_.q.shape[0] * heads_ * blocks_, kMultiplicationsPerTask / work, run);
  }

 private:
  /// Rows that lie far apart fall into few of the cache's sets. If many blocks read them, they are copied together.
  Index gathered_floats(const HeadsView& view) const {
    const bool gathers = !in_rows_ && blocks_ > 2 && view.strides[3] == 1 && view.strides[2] > view.shape[3];
    return gathers ? keys_ * view.shape[3] : 0;
  }

  HeadRows rows_of(const Frame& frame, const HeadsView& view, Index sample, Index head, float* scratch) const {
    const Index depth = view.shape[3];
    const float* data = frame.read<float>(view.value) + view.row(sample, head / (heads_ / view.shape[1]), 0);
    if (gathered_floats(view) == 0) return {data, depth, view.strides[2], view.strides[3]};
    kernels_.unary.clamp(
        {.rows = keys_, .columns = depth, .a = {data, view.strides[2]}, .y = scratch, .y_stride = depth});
    return {scratch, depth, depth, 1};
  }

  void run_blocks(const Frame& frame, Index sample, Index head, Index block, Index last, float* scratch) const {
    const Attention& op = form_.op;
    const std::byte* starts = frame.read(form_.start);
    const Index start = starts == nullptr ? 0
                                          : std::clamp(load_int(start_dtype_, starts, sample * start_stride_),
                                                       -kMaxElements, kMaxElements);
    AttentionArgs args{};
    args.q_stride = form_.q.strides[2];
    args.k = rows_of(frame, form_.k, sample, head, scratch + floats_);
    args.v = rows_of(frame, form_.v, sample, head, scratch + floats_ + gathered_floats(form_.k));
    args.y_stride = form_.y.strides[2];
    args.scale = op.scale.value_or(1);
    args.softcap = op.softcap;
    args.edit_count = static_cast<int>(form_.edits.size());
    args.causal = op.causal;
    args.window = op.window > 0 ? op.window : 4 * kMaxElements;
    args.sink = form_.sinks != kNoValue ? frame.read<float>(form_.sinks) + head : nullptr;
    args.blind = form_.blind;
    args.scratch = scratch;
    for (; block < last; ++block) {
      const Index first = block * block_;
      args.queries = std::min(block_, queries_ - first);
      args.q = frame.read<float>(form_.q.value) + form_.q.row(sample, head, first);
      args.y = frame.write<float>(form_.y.value) + form_.y.row(sample, head, first);
      args.position = start + first;
      args.first_key = op.visible(args.position, keys_).first;
      args.last_key = op.visible(args.position + args.queries - 1, keys_).last;
      for (int i = 0; i < args.edit_count; ++i) {
        const auto& [operand, kind, fill] = form_.edits[i];
        const Ints& strides = edit_strides_[i];
        const Index offset = sample * strides[0] + head * strides[1] + first * strides[2];
        args.edits[i] = {kind, fill, frame.read(operand) + offset * (kind == EditKind::Add ? 4 : 1), strides[2],
                         strides[3]};
      }
      (in_rows_ ? kernels_.attend_row : kernels_.attend_block)(args);
    }
  }

  const KernelSet& kernels_;
  AttentionForm form_;
  Index heads_;
  Index queries_;
  Index keys_;
  /// Whether there are so few queries that each goes alone.
  bool in_rows_;
  /// The queries in a block, and the blocks of a head.
  Index block_;
  Index blocks_;
  std::vector<Ints> edit_strides_;
  DType start_dtype_ = DType::Int64;
  Index start_stride_ = 0;
  /// Of the kernel's own scratch.
  Index floats_ = 0;
};

std::string decline(const Graph& graph, const Node& node) {
  for (const int input : {0, 1, 2, Attention::kBias, Attention::kSinks}) {
    if (node.input(input) != kNoValue && !graph.type(node.inputs[input]).is_float32())
      return no_kernel_for_types(graph, node);
  }
  return {};
}

}  // namespace

void lower_if_attention(const Context& context, NodeId id) {
  std::optional<AttentionForm> form = find_attention(context.lowering, id);
  if (!form) return;
  AttentionKernel kernel(context, std::move(*form));
  Step step = kernel.start_step();
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
}

std::vector<OpLowering> attention_lowerings() { return {{&kKindOf<Attention>, decline, lower_if_attention}}; }

}  // namespace ulna::cpu
