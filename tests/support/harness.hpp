// Builds small graphs, and holds every instruction set, thread count and rewrite to the reference backend.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "graph/builder.hpp"
#include "graph/model.hpp"
#include "ulna/ulna.hpp"

namespace ulna::test {

/// Seeded, so that a failure repeats.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  Index between(Index lo, Index hi) { return lo + static_cast<Index>(engine_() % (hi - lo + 1)); }
  double real(double lo, double hi) { return lo + (hi - lo) * static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double share) { return real(0, 1) < share; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  Ints permutation(int rank);

  /// Floats within +-1, quantised values and bools over their whole range, other integers within +-100.
  Tensor tensor(const Element& element, const Shape& shape);
  Tensor reals(const Shape& shape, double lo, double hi, DType dtype = DType::Float32);
  /// An int8 or uint8 element with any zero point, that spans about +-`range`.
  Element bytes(DType dtype, double range = 1);

 private:
  std::mt19937_64 engine_;
};

/// A graph under construction, and values for its inputs.
class Net : public Builder {
 public:
  explicit Net(std::uint64_t seed = 1, Arithmetic arithmetic = Arithmetic::Onnx);

  Random random;
  std::vector<Tensor> inputs;

  ValueId input(const Shape& shape, const Element& element = {}) {
    return input(random.tensor(element, shape), element);
  }
  /// A template, so that `{}` is a shape.
  template <std::same_as<Tensor> T>
  ValueId input(const T& values, const Element& element = {}) {
    inputs.push_back(values);
    return graph().add_input({Element{values.dtype(), element.quant}, values.shape()});
  }
  /// An input whose sizes are unknown until the call.
  ValueId dynamic_input(const Shape& shape, const Element& element = {});
  ValueId weights(const Shape& shape, const Element& element = {}) {
    return constant(random.tensor(element, shape), element.quant);
  }

  Model model(const std::vector<ValueId>& outputs, std::vector<Variable> variables = {}) const;

 private:
  Net(std::unique_ptr<Graph> graph, std::uint64_t seed, Arithmetic arithmetic);
  std::unique_ptr<Graph> owned_;
};

struct Tolerance {
  /// For floats: an error may be `of_largest` times the largest finite reference value, plus `relative` times its own.
  double of_largest = 1e-5;
  double relative = 0;
  /// Added to those.
  double absolute = 0;
  /// For quantised values. Other integers must be equal.
  Index steps = 1;
};

testing::AssertionResult is_close(const Tensor& got, const Tensor& want, const Tolerance& tolerance,
                                  bool quantized = false);

/// Calls `action` with each instruction set here as the cap of the Programs that it compiles.
void for_each_isa(FunctionRef<void(std::string_view isa)> action);

/// On `ref`, without rewrites.
std::vector<Tensor> run_reference(const Model& model, const std::vector<Tensor>& inputs);

/// Runs the model on `cpu`, with rewrites and no fallback, under each instruction set here and with 1 and 3 threads.
/// All must be close to the reference. Thread counts must agree bit for bit, and instruction sets too where no float
/// goes in.
testing::AssertionResult matches_reference(const Model& model, const std::vector<Tensor>& inputs,
                                           const Tolerance& tolerance = {});

inline testing::AssertionResult matches_reference(const Net& net, const std::vector<ValueId>& outputs,
                                                  const Tolerance& tolerance = {}) {
  return matches_reference(net.model(outputs), net.inputs, tolerance);
}

/// The names of the steps that `cpu` lowers the graph to, in order. The graph must be one stage.
std::string steps_of(const Net& net, const std::vector<ValueId>& outputs);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(FunctionRef<void()> action);

}  // namespace ulna::test
