// What an operator sees of its inputs, and how it reports its outputs' shapes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/tensor_type.hpp"

namespace ulna {

class Graph;

struct Operand {
  /// Null for an optional input that is left out.
  const TensorType* type = nullptr;
  /// Null until the values are known.
  const void* data = nullptr;
  /// For a short integer tensor without `data`: its values, some of which may be symbols.
  const Ints* contents = nullptr;
};

/// A node's inputs. Inference, lowering and the reference kernels all see them this way, so they share the code that
/// turns operands into geometry.
class Operands {
 public:
  explicit Operands(std::span<const Operand> inputs) : inputs_(inputs) {}

  std::span<const Operand> list() const { return inputs_; }
  int count() const { return static_cast<int>(inputs_.size()); }
  bool has(int input) const { return input < count() && inputs_[input].type != nullptr; }
  /// Throws if the input is left out.
  const TensorType& type(int input) const {
    require(has(input), "input {} is missing", input);
    return *inputs_[input].type;
  }
  const Shape& shape(int input) const { return type(input).shape; }
  DType dtype(int input) const { return type(input).dtype; }
  int rank(int input) const { return shape(input).size(); }
  /// Null if the input is left out or not known yet.
  const void* data(int input) const { return has(input) ? inputs_[input].data : nullptr; }

  /// The values of a short integer input, with symbols for those not known yet. Absent if even their number is
  /// unknown. Throws if it is not an integer tensor, or too long to be a shape.
  std::optional<Ints> ints(int input) const;
  /// The same, but absent unless every value is known.
  std::optional<Ints> known_ints(int input) const;
  /// Whether `ints` is allowed and would tell anything: for operators that pass shapes on.
  bool holds_ints(int input) const;
  /// All values of an input whose `data` is known.
  std::vector<double> reals(int input) const;
  std::vector<Index> all_ints(int input) const;

  /// Throw with a message that names the operand.
  void require_rank(int input, std::string_view name, int wanted) const;
  void require_same_dtype(int a, int b) const;

 private:
  std::span<const Operand> inputs_;
};

class Inference : public Operands {
 public:
  /// The outputs come with their elements set.
  Inference(std::span<const Operand> inputs, std::span<TensorType* const> outputs,
            std::span<const std::shared_ptr<const Graph>> bodies)
      : Operands(inputs), outputs_(outputs), bodies_(bodies) {}

  int output_count() const { return static_cast<int>(outputs_.size()); }
  const TensorType& output(int index = 0) const { return *outputs_[index]; }
  /// An output that is not set has an unknown rank. Setting one that the node does not have does nothing.
  void set_shape(int index, const Shape& shape);
  void set_shape(const Shape& shape) { set_shape(0, shape); }
  void forget_shapes();

  /// The values of output 0, for operators that compute shapes.
  void set_contents(const Ints& contents) { contents_ = contents; }
  const std::optional<Ints>& contents() const { return contents_; }

  const Graph& body(std::size_t index) const;

 private:
  std::span<TensorType* const> outputs_;
  std::span<const std::shared_ptr<const Graph>> bodies_;
  std::optional<Ints> contents_;
};

}  // namespace ulna
