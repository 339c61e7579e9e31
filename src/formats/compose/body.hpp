#pragma once

#include <memory>

#include "formats/compose/composer.hpp"

namespace ulna::compose {

/// A branch of an If or the body of a Loop, while it is built.
class Body {
 public:
  explicit Body(const Composer& outer) : outer_(outer) {}
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;

  const Composer& composer() const { return composer_; }

  /// The trip's number, which it gives, and the condition: the first two inputs of a Loop's body.
  ValueId loop_inputs() {
    const ValueId trip = graph_->add_input({DType::Int64, {}});
    graph_->add_input({DType::Bool, {}});
    return trip;
  }

  /// The next input, for values like this one of the outer graph.
  ValueId input_like(ValueId outer) { return graph_->add_input(outer_.type(outer).without_sizes()); }

  /// An outer constant, so that weights stay constants. kNoValue for any other value.
  ValueId copy_constant(ValueId outer) {
    const Tensor data = outer_.constant(outer);
    return data ? builder_.constant(data, outer_.type(outer).quant) : kNoValue;
  }

  /// The next input, for a value that stays the same; or the constant that it is.
  ValueId argument(ValueId outer) {
    const ValueId constant = copy_constant(outer);
    if (constant == kNoValue) return input_like(outer);
    // The node still passes it, and only a constant may have several scales.
    const TensorType type = outer_.type(outer);
    const bool has_several_scales = type.quant && !type.quant->is_per_tensor();
    graph_->add_input(has_several_scales ? type : type.without_sizes());
    return constant;
  }

  std::shared_ptr<const Graph> finish(Values outputs) {
    graph_->set_outputs(std::move(outputs));
    return graph_;
  }

 private:
  const Composer& outer_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Builder builder_{*graph_, Arithmetic::Tflite};
  Composer composer_{builder_};
};

}  // namespace ulna::compose
