// Attention, a head at a time: its keys and values are packed once, and a block of queries goes through both products
// and the softmax while its scores are in the cache. The heads are read and written where they lie.
#include "backends/cpu/attention.hpp"

#include <cmath>

#include "backends/cpu/panels.hpp"

namespace ulna::cpu {
namespace {

constexpr Index kBlockRows = 24;

/// The right operand of a product, in scratch memory.
class Panels {
 public:
  Panels(const KernelSet& kernels, Index depth, Index depth_step, Index columns, Index column_step)
      : product_{.in_channels = depth, .out_channels = columns, .out_step = column_step, .in_step = depth_step},
        layout_(product_, kernels),
        family_(kernels.gemm_float) {}

  Index bytes() const { return layout_.matrix_bytes(); }
  void pack(const float* matrix, std::byte* to) const { layout_.pack(product_, matrix, to, Team()); }

  /// y = x times the first `depth` rows, for at least the first `columns`.
  void multiply(const float* x, Index x_stride, Index rows, const std::byte* packed, Index depth, Index columns,
                float* y, Index y_stride) const {
    std::array<Index, kBlockRows> offsets{};
    for (Index row = 0; row < rows; ++row) offsets[row] = row * x_stride * 4;
    for (Index panel = 0; layout_.first_column(panel) < columns; ++panel) {
      const Index first = layout_.first_column(panel);
      family_.panel[layout_.vectors(panel) - 1](
          {reinterpret_cast<const std::byte*>(x), offsets.data(), rows, offsets.data(), depth > 0 ? 1 : 0, depth,
           packed + layout_.offset(panel), layout_.first_column(panel + 1) - first, nullptr, y + first, y_stride});
    }
  }

 private:
  Product product_;
  PanelLayout layout_;
  const GemmFamily& family_;
};

class AttentionKernel {
 public:
  AttentionKernel(const Context& context, const AttentionForm& form)
      : kernels_(context.kernels),
        form_(form),
        op_(form.op),
        q_(form.q.at),
        k_(form.k.at),
        v_(form.v.at),
        y_(form.y.at),
        keys_(kernels_, k_.depth, form.k.depth_stride, k_.length, k_.position_stride),
        values_(kernels_, v_.length, v_.position_stride, v_.depth, form.v.depth_stride),
        scale_(op_.scale.value_or(1 / std::sqrt(static_cast<float>(q_.depth)))),
        score_stride_(round_up(k_.length + 1, kernels_.lanes)) {
    if (form.bias != kNoValue)
      bias_strides_ = broadcast_strides(context.type(form.bias).shape, {q_.batch, q_.heads, q_.length, k_.length});
    if (form.start != kNoValue) start_type_ = context.type(form.start);
    parts_ = std::min(ceil_div(context.lowering.threads(), q_.batch * q_.heads), ceil_div(q_.length, kBlockRows));
  }

  Index scratch_bytes() const { return keys_.bytes() + values_.bytes() + kBlockRows * score_stride_ * 4; }

  void operator()(const Frame& frame) const {
    const Index work = (q_.length / parts_ + kernels_.lanes) * k_.length * (k_.depth + v_.depth);
    frame.team().run_ranges(q_.batch * q_.heads * parts_, kMultiplicationsPerTask / work,
                            [&](Index first, Index last, int thread) {
                              for (Index task = first; task < last; ++task) {
                                run_head(frame, task / parts_ / q_.heads, task / parts_ % q_.heads, task % parts_,
                                         frame.thread_scratch(thread));
                              }
                            });
  }

 private:
  void run_head(const Frame& frame, Index sample, Index head, Index part, std::byte* keys) const {
    std::byte* values = keys + keys_.bytes();
    auto* scores = reinterpret_cast<float*>(values + values_.bytes());
    const Index shared_head = head / (q_.heads / k_.heads);
    keys_.pack(frame.read<float>(form_.k.value) + k_.row(sample, shared_head, 0), keys);
    values_.pack(frame.read<float>(form_.v.value) + v_.row(sample, shared_head, 0), values);
    const std::byte* starts = frame.read(form_.start);
    const Index start = starts == nullptr
                            ? 0
                            : std::clamp(load_int(start_type_.dtype, starts, start_type_.size() == 1 ? 0 : sample),
                                         -kMaxElements, kMaxElements);
    const float* bias = frame.read<float>(form_.bias);
    const float* sinks = frame.read<float>(form_.sinks);
    const Index blocks = ceil_div(q_.length, kBlockRows);
    for (Index block = blocks * part / parts_; block < blocks * (part + 1) / parts_; ++block) {
      const Index first = q_.length * block / blocks;
      const Index rows = q_.length * (block + 1) / blocks - first;
      const Index seen = std::max<Index>(0, op_.visible(start + first + rows - 1, k_.length).last);
      keys_.multiply(frame.read<float>(form_.q.value) + q_.row(sample, head, first), q_.position_stride, rows, keys,
                     k_.depth, seen, scores, score_stride_);
      scale_scores(scores, rows, seen, bias != nullptr ? bias + dot({sample, head, first}, bias_strides_) : nullptr);
      for (Index row = 0; row < rows; ++row) {
        to_weights(scores + row * score_stride_, op_.visible(start + first + row, k_.length), seen,
                   sinks != nullptr ? sinks + head : nullptr);
      }
      values_.multiply(scores, score_stride_, rows, values, seen, v_.depth,
                       frame.write<float>(form_.y.value) + y_.row(sample, head, first), y_.position_stride);
    }
  }

  void scale_scores(float* scores, Index rows, Index columns, const float* bias) const {
    const auto apply = [&](MapKernel kernel, const MapSource& other) {
      kernel({.rows = rows,
              .columns = columns,
              .a = {scores, score_stride_},
              .b = other,
              .y = scores,
              .y_stride = score_stride_});
    };
    const float factor = op_.softcap > 0 ? scale_ / op_.softcap : scale_;
    if (factor != 1) apply(kernels_.binary.mul, {&factor, 0, true});
    if (op_.softcap > 0) {
      apply(kernels_.unary.tanh, {});
      apply(kernels_.binary.mul, {&op_.softcap, 0, true});
    }
    if (bias != nullptr) apply(kernels_.binary.add, {bias, bias_strides_[2], bias_strides_[3] == 0});
  }

  /// The softmax of the visible scores, and 0 for the others up to `seen`.
  void to_weights(float* scores, Attention::Span visible, Index seen, const float* sink) const {
    const Index first = std::clamp<Index>(visible.first, 0, seen);
    Index last = std::clamp(visible.last, first, seen);
    const auto is_masked = [](float score) { return score == -HUGE_VALF; };
    if (form_.blind == AttentionForm::Blind::ZerosIfAllMasked &&
        std::all_of(scores + first, scores + last, is_masked)) {
      last = first;
    } else {
      if (sink != nullptr) scores[last] = *sink;
      kernels_.softmax({scores + first, scores + first, 1, last - first + (sink != nullptr ? 1 : 0), 1, 1});
      // One score that is not a number spoils the whole sum.
      if (form_.blind == AttentionForm::Blind::Zeros && std::isnan(scores[first])) last = first;
    }
    std::fill(scores, scores + first, 0.F);
    std::fill(scores + last, scores + seen, 0.F);
  }

  const KernelSet& kernels_;
  AttentionForm form_;
  Attention op_;
  HeadsGeometry q_;
  HeadsGeometry k_;
  HeadsGeometry v_;
  HeadsGeometry y_;
  Panels keys_;
  Panels values_;
  float scale_;
  /// Has room for a sink.
  Index score_stride_;
  Ints bias_strides_;
  TensorType start_type_;
  /// How many tasks share the queries of one head.
  Index parts_ = 1;
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Attention& op = *node.op.as<Attention>();
  const auto heads = [&](ValueId value, Attention::Layout layout) {
    return AttentionForm::Heads{value, Attention::geometry(context.type(value).shape, layout)};
  };
  lower_attention(context, {{id},
                            op,
                            heads(node.inputs[0], op.query_layout),
                            heads(node.inputs[1], op.key_layout),
                            heads(node.inputs[2], op.key_layout),
                            heads(node.outputs[0], op.query_layout),
                            node.input(Attention::kBias),
                            node.input(Attention::kStart),
                            node.input(Attention::kSinks)});
}

std::string decline(const Graph& graph, const Node& node) {
  for (const int input : {0, 1, 2, Attention::kBias, Attention::kSinks}) {
    if (node.input(input) != kNoValue && !graph.type(node.inputs[input]).is_float32())
      return no_kernel_for_types(graph, node);
  }
  return {};
}

}  // namespace

void lower_attention(const Context& context, const AttentionForm& form) {
  AttentionKernel kernel(context, form);
  Step step{.name = "attention",
            .nodes = form.nodes,
            .reads = {{form.q.value}, {form.k.value}, {form.v.value}, {form.bias}, {form.start}, {form.sinks}},
            .writes = {{form.y.value}},
            .thread_scratch = kernel.scratch_bytes()};
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
}

std::vector<OpLowering> attention_lowerings() { return {{&kKindOf<Attention>, decline, lower}}; }

}  // namespace ulna::cpu
