#include "backends/attention_form.hpp"

#include <cmath>

#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna {
namespace {

/// MatMul(Softmax(MatMul(q, k) * scale, with biases and masks), v). It is matched here and not by a rewrite because
/// only known shapes tell that nothing in it is broadcast.
class Matcher {
 public:
  explicit Matcher(const Lowering& lowering) : lowering_(lowering), graph_(lowering.graph()) {}

  std::optional<AttentionForm> match(NodeId softmax) {
    form_.nodes = {softmax};
    const Node& node = lowering_.node(softmax);
    scores_ = lowering_.type(node.outputs[0]).shape;
    const Softmax& op = *node.op.as<Softmax>();
    const int rank = scores_.size();
    if (!lowering_.type(node.outputs[0]).is_float32() || rank < 2 || rank > 4 || op.log || op.beta != 1 ||
        normalize_axis(op.axis, rank) != rank - 1 || !match_scores(node.inputs[0], kMostScoreEdits) ||
        !match_values(node.outputs[0])) {
      return std::nullopt;
    }
    return form_;
  }

 private:
  /// The producer of a value, if the step can take it because nothing else needs that value.
  const Node* sole_producer(ValueId id) const {
    const bool is_open = graph_.producer(id) != nullptr && lowering_.is_open(graph_.value(id).producer);
    return is_open && graph_.is_only_use(id) ? graph_.producer(id) : nullptr;
  }
  void take(const Node& node) { form_.nodes.push_back(graph_.value(node.outputs[0]).producer); }

  static const MatMul* plain_product(const Node* node) {
    const auto* product = node != nullptr ? node->op.as<MatMul>() : nullptr;
    return product != nullptr && !product->transpose_a && product->clamp.is_unbounded() && node->input(2) == kNoValue
               ? product
               : nullptr;
  }

  /// Unless it is broadcast over the batch. Keys and values may have one head for all.
  bool view_heads(ValueId id, bool is_transposed, HeadsView& view) const {
    const TensorType& type = lowering_.type(id);
    const int rank = scores_.size();
    if (!type.is_float32() || type.rank() != rank) return false;
    view = HeadsView::of(lowering_, id, is_transposed ? Ints{0, 1, 3, 2} : Ints{0, 1, 2, 3});
    const Index heads = rank > 2 ? scores_[rank - 3] : 1;
    return view.shape[0] == (rank > 3 ? scores_[0] : 1) && (view.shape[1] == heads || &view != &form_.q);
  }

  bool match_product(ValueId id, int factors_left = 4) {
    const Node* node = sole_producer(id);
    if (const auto factor = node != nullptr && factors_left > 0 ? scalar_factor(lowering_, *node) : std::nullopt) {
      if (!match_product(factor->of, factors_left - 1)) return false;
      form_.op.scale = form_.op.scale.value_or(1) * factor->factor;
    } else {
      const MatMul* product = plain_product(node);
      if (product == nullptr || lowering_.type(id).shape != scores_ || !view_heads(node->inputs[0], false, form_.q) ||
          !view_heads(node->inputs[1], !product->transpose_b, form_.k)) {
        return false;
      }
      form_.op.scale = 1;
    }
    take(*node);
    return true;
  }

  /// Takes nothing unless it succeeds.
  bool match_scores(ValueId id, int edits_left) {
    if (match_product(id)) return true;
    const Node* node = sole_producer(id);
    if (node == nullptr || edits_left == 0) return false;
    const auto match_edit = [&](int input, const AttentionForm::Edit& edit) {
      if (!match_scores(node->inputs[input], edits_left - 1)) return false;
      form_.edits.push_back(edit);
      take(*node);
      return true;
    };
    const auto* binary = node->op.as<Binary>();
    const bool adds = binary != nullptr && binary->kind == Binary::Kind::Add && binary->clamp.is_unbounded();
    for (const int side : {0, 1}) {
      if (adds && match_edit(side, {node->inputs[1 - side]})) return true;
      const auto fill = node->op.is<Select>() ? known_scalar(lowering_, node->inputs[2 - side]) : std::nullopt;
      const auto kind = side == 0 ? EditKind::FillWhereFalse : EditKind::FillWhereTrue;
      if (fill && match_edit(1 + side, {node->inputs[0], kind, *fill})) return true;
    }
    return false;
  }

  /// Select(IsNan(weights), 0, weights), which PyTorch's exporter adds for rows that are all masked.
  bool take_nan_guard(ValueId& weights) {
    const Value& value = graph_.value(weights);
    if (value.uses.size() != 2 || value.output_uses > 0) return false;
    for (const Use& use : value.uses) {
      const Node& select = lowering_.node(use.node);
      const Node* test = select.op.is<Select>() && use.input == 2 && lowering_.is_open(use.node)
                             ? sole_producer(select.inputs[0])
                             : nullptr;
      if (test == nullptr || !test->op.is<Unary>() || test->op.as<Unary>()->kind != Unary::Kind::IsNan ||
          test->inputs[0] != weights || known_scalar(lowering_, select.inputs[1]) != 0 ||
          lowering_.type(select.outputs[0]).shape != scores_) {
        continue;
      }
      take(*test);
      take(select);
      weights = select.outputs[0];
      return true;
    }
    return false;
  }

  const Node* sole_reader(ValueId id) const {
    const NodeId reader = lowering_.only_reader(id);
    return reader != kNoNode ? &lowering_.node(reader) : nullptr;
  }

  bool match_values(ValueId weights) {
    form_.blind = take_nan_guard(weights) ? Blind::Zeros : Blind::Nan;
    const Node* node = sole_reader(weights);
    const MatMul* product = plain_product(node);
    if (product == nullptr || node->inputs[0] != weights || !view_heads(node->inputs[1], product->transpose_b, form_.v))
      return false;
    take(*node);
    form_.y = HeadsView::of(lowering_, node->outputs[0], {0, 1, 2, 3});
    return form_.y.shape[1] == form_.q.shape[1];
  }

  const Lowering& lowering_;
  const Graph& graph_;
  AttentionForm form_;
  Shape scores_;
};

/// For a Softmax that the Matcher left. Empty unless a product reads it as the weights of values.
std::string_view why_not_attention(const Lowering& lowering, NodeId softmax) {
  const ValueId weights = lowering.node(softmax).outputs[0];
  const auto weighs = [&](const Use& use) { return use.input == 0 && lowering.node(use.node).op.is<MatMul>(); };
  if (std::ranges::none_of(lowering.graph().value(weights).uses, weighs)) return {};
  if (!lowering.type(weights).is_float32()) return "it is not float32";
  if (!lowering.graph().is_only_use(weights)) return "its result is needed elsewhere too";
  return "its input is not a scaled and masked product of queries and keys that nothing else reads";
}

AttentionForm form_of_node(const Lowering& lowering, NodeId id) {
  const Node& node = lowering.node(id);
  const Attention& op = *node.op.as<Attention>();
  const auto heads = [&](ValueId value, Attention::Layout layout) {
    return HeadsView::of(lowering, value,
                         layout == Attention::Layout::HeadsFirst ? Ints{0, 1, 2, 3} : Ints{0, 2, 1, 3});
  };
  AttentionForm form{.nodes = {id},
                     .op = op,
                     .q = heads(node.inputs[0], op.query_layout),
                     .k = heads(node.inputs[1], op.key_layout),
                     .v = heads(node.inputs[2], op.key_layout),
                     .y = heads(node.outputs[0], op.query_layout),
                     .start = node.input(Attention::kStart),
                     .sinks = node.input(Attention::kSinks)};
  if (node.input(Attention::kBias) != kNoValue) form.edits = {{node.inputs[Attention::kBias]}};
  return form;
}

}  // namespace

std::optional<AttentionForm> find_attention(Lowering& lowering, NodeId id) {
  const Op& op = lowering.node(id).op;
  if (!op.is<Attention>() && !op.is<Softmax>()) return std::nullopt;
  std::optional<AttentionForm> form = op.is<Attention>() ? form_of_node(lowering, id) : Matcher(lowering).match(id);
  if (!form) {
    if (const std::string_view obstacle = why_not_attention(lowering, id); !obstacle.empty())
      lowering.decline(id, "into one attention step", obstacle);
    return std::nullopt;
  }
  float scale = form->op.scale.value_or(1 / std::sqrt(static_cast<float>(form->q.shape[3])));
  trace_to_source(lowering, form->q, {.in_rows = true, .scale = &scale}, form->nodes);
  trace_to_source(lowering, form->k, {.shares_heads = true, .scale = &scale}, form->nodes);
  trace_to_source(lowering, form->v, {.shares_heads = true}, form->nodes);
  trace_to_target(lowering, form->y, form->nodes);
  form->op.scale = scale;
  return form;
}

}  // namespace ulna
