// MatMul(Softmax(MatMul(q, k) * scale + bias), v), with the transposes around it. It is matched here and not by a
// rewrite because only known shapes tell that nothing in it is broadcast.
#include "backends/cpu/attention.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

class Matcher {
 public:
  explicit Matcher(const Context& context) : context_(context), graph_(context.graph()) {}

  std::optional<AttentionForm> match(NodeId softmax) {
    form_.nodes = {softmax};
    const Node& node = context_.node(softmax);
    scores_ = context_.type(node.outputs[0]).shape;
    const Softmax& op = *node.op.as<Softmax>();
    if (!context_.type(node.outputs[0]).is_float32() || scores_.size() != 4 || op.log || op.beta != 1 ||
        normalize_axis(op.axis, 4) != 3 || !match_scores(node.inputs[0]) || !match_values(node.outputs[0])) {
      return std::nullopt;
    }
    form_.op.scale = scale_;
    return form_;
  }

 private:
  /// The producer of a value, if the step can take it because nothing else needs that value.
  const Node* sole_producer(ValueId id) const {
    const bool is_open = graph_.producer(id) != nullptr && context_.lowering.is_open(graph_.value(id).producer);
    return is_open && graph_.is_only_use(id) ? graph_.producer(id) : nullptr;
  }
  void take(const Node& node) { form_.nodes.push_back(graph_.value(node.outputs[0]).producer); }

  std::optional<float> scalar(ValueId id) const {
    const void* data = context_.lowering.shaped().data(id);
    return data != nullptr && context_.type(id).size() == 1 ? std::optional(load_element<float>(data, 0))
                                                            : std::nullopt;
  }

  static const Binary* plain_binary(const Node* node) {
    const auto* binary = node != nullptr ? node->op.as<Binary>() : nullptr;
    return binary != nullptr && binary->clamp.is_unbounded() ? binary : nullptr;
  }

  /// Takes a multiplication or a division by a known scalar into the scale, and steps `id` back over it.
  bool take_factor(ValueId& id) {
    const Node* node = sole_producer(id);
    const Binary* binary = plain_binary(node);
    if (binary == nullptr || (binary->kind != Binary::Kind::Mul && binary->kind != Binary::Kind::Div)) return false;
    const int side = binary->kind == Binary::Kind::Mul && scalar(node->inputs[0]) ? 0 : 1;
    const std::optional<float> factor = scalar(node->inputs[side]);
    if (!factor || context_.type(node->inputs[1 - side]).shape != context_.type(id).shape) return false;
    scale_ = binary->kind == Binary::Kind::Mul ? scale_ * *factor : scale_ / *factor;
    take(*node);
    id = node->inputs[1 - side];
    return true;
  }

  static AttentionForm::Heads heads_of(ValueId id, const Shape& shape, const Ints& strides) {
    return {id, {shape[0], shape[1], shape[2], shape[3], strides[0], strides[1], strides[2]}, strides[3]};
  }

  /// Steps back over transposes and, if `scales`, factors. `order` picks [batch, head, position, depth] from the axes.
  bool take_heads(ValueId id, Ints order, bool scales, AttentionForm::Heads& heads) {
    if (!context_.type(id).is_float32() || context_.type(id).rank() != 4) return false;
    for (;;) {
      const Node* node = sole_producer(id);
      if (node != nullptr && node->op.is<Transpose>()) {
        order = permute(node->op.as<Transpose>()->permutation, order);
        take(*node);
        id = node->inputs[0];
      } else if (!scales || !take_factor(id)) {
        break;
      }
    }
    const Shape& stored = context_.type(id).shape;
    heads = heads_of(id, permute(stored, order), permute(strides_of(stored), order));
    return heads.at.batch == scores_[0] && heads.at.heads == scores_[1];
  }

  static const MatMul* plain_product(const Node* node) {
    const auto* product = node != nullptr ? node->op.as<MatMul>() : nullptr;
    return product != nullptr && !product->transpose_a && product->clamp.is_unbounded() && node->input(2) == kNoValue
               ? product
               : nullptr;
  }

  bool match_scores(ValueId id) {
    if (const Node* add = sole_producer(id);
        plain_binary(add) != nullptr && plain_binary(add)->kind == Binary::Kind::Add) {
      const int side =
          context_.type(add->inputs[0]).shape == scores_ && sole_producer(add->inputs[0]) != nullptr ? 0 : 1;
      take(*add);
      form_.bias = add->inputs[1 - side];
      id = add->inputs[side];
    }
    while (take_factor(id)) {
    }
    const Node* node = sole_producer(id);
    const MatMul* product = plain_product(node);
    if (product == nullptr || context_.type(id).shape != scores_) return false;
    take(*node);
    return take_heads(node->inputs[0], {0, 1, 2, 3}, true, form_.q) && form_.q.depth_stride == 1 &&
           take_heads(node->inputs[1], product->transpose_b ? Ints{0, 1, 2, 3} : Ints{0, 1, 3, 2}, true, form_.k);
  }

  /// Select(IsNan(weights), 0, weights), which PyTorch's exporter adds for rows that are all masked.
  bool take_nan_guard(ValueId& weights) {
    const Value& value = graph_.value(weights);
    if (value.uses.size() != 2 || value.output_uses > 0) return false;
    for (const Use& use : value.uses) {
      const Node& select = context_.node(use.node);
      const Node* test = select.op.is<Select>() && use.input == 2 && context_.lowering.is_open(use.node)
                             ? sole_producer(select.inputs[0])
                             : nullptr;
      if (test == nullptr || !test->op.is<Unary>() || test->op.as<Unary>()->kind != Unary::Kind::IsNan ||
          test->inputs[0] != weights || scalar(select.inputs[1]) != 0 ||
          context_.type(select.outputs[0]).shape != scores_) {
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
    const NodeId reader = context_.lowering.only_reader(id);
    return reader != kNoNode ? &context_.node(reader) : nullptr;
  }

  bool match_values(ValueId weights) {
    form_.blind = take_nan_guard(weights) ? AttentionForm::Blind::Zeros : AttentionForm::Blind::Nan;
    const Node* node = sole_reader(weights);
    const MatMul* product = plain_product(node);
    if (product == nullptr || node->inputs[0] != weights ||
        !take_heads(node->inputs[1], product->transpose_b ? Ints{0, 1, 3, 2} : Ints{0, 1, 2, 3}, false, form_.v)) {
      return false;
    }
    take(*node);
    const Shape& shape = context_.type(node->outputs[0]).shape;
    form_.y = heads_of(node->outputs[0], shape, strides_of(shape));
    const Node* after = sole_reader(node->outputs[0]);
    if (const auto* transpose = after != nullptr ? after->op.as<Transpose>() : nullptr;
        transpose != nullptr && transpose->permutation[3] == 3) {
      take(*after);
      const Ints strides = strides_of(context_.type(after->outputs[0]).shape);
      form_.y = heads_of(after->outputs[0], shape, permute(strides, inverse_permutation(transpose->permutation)));
    }
    return true;
  }

  const Context& context_;
  const Graph& graph_;
  AttentionForm form_;
  Shape scores_;
  float scale_ = 1;
};

}  // namespace

void lower_if_spelt_out_attention(const Context& context, NodeId id) {
  if (!context.node(id).op.is<Softmax>()) return;
  if (const std::optional<AttentionForm> form = Matcher(context).match(id)) lower_attention(context, *form);
}

}  // namespace ulna::cpu
