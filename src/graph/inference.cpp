#include "graph/inference.hpp"

#include "graph/op.hpp"

namespace ulna {

std::optional<Ints> Operands::ints(int input) const {
  const TensorType& t = type(input);
  require(is_integer(t.dtype), "input {} is {}, but must hold integers", input, t.dtype);
  if (!t.is_static()) return std::nullopt;
  const Operand& operand = inputs_[input];
  if (operand.data == nullptr) return operand.contents != nullptr ? *operand.contents : unknown_shape(t.size());
  Ints values;
  for (Index i = 0, size = t.size(); i < size; ++i) values.push_back(load_int(t.dtype, operand.data, i));
  require(is_known(values), "input {} holds a number that is out of range", input);
  return values;
}

std::optional<Ints> Operands::known_ints(int input) const {
  const std::optional<Ints> values = ints(input);
  return values && is_known(*values) ? values : std::nullopt;
}

bool Operands::holds_ints(int input) const {
  const TensorType& t = type(input);
  if ((t.dtype != DType::Int64 && t.dtype != DType::Int32) || t.quant || !t.is_static()) return false;
  if (t.rank() > 1 || t.size() > Index{kMaxRank}) return false;
  const Operand& operand = inputs_[input];
  if (operand.data == nullptr) return operand.contents != nullptr;
  for (Index i = 0, size = t.size(); i < size; ++i) {
    if (!is_known(load_int(t.dtype, operand.data, i))) return false;
  }
  return true;
}

std::vector<double> Operands::reals(int input) const {
  require(data(input) != nullptr, "the values of input {} are not known", input);
  return to_reals(type(input), data(input));
}

std::vector<Index> Operands::all_ints(int input) const {
  require(data(input) != nullptr, "the values of input {} are not known", input);
  return to_ints(type(input), data(input));
}

void Operands::require_rank(int input, std::string_view name, int wanted) const {
  require(rank(input) == wanted, "{} has the shape {}, but must have rank {}", name, shape(input), wanted);
}

void Operands::require_same_dtype(int a, int b) const {
  require(dtype(a) == dtype(b), "input {} is {} but input {} is {}", a, dtype(a), b, dtype(b));
}

void Inference::set_shape(int index, const Shape& shape) {
  if (index >= output_count()) return;
  element_count(shape);  // Refuses negative and oversized shapes.
  outputs_[index]->shape = shape;
  outputs_[index]->ranked = true;
}

void Inference::forget_shapes() {
  for (TensorType* type : outputs_) {
    type->shape = {};
    type->ranked = false;
  }
}

const Graph& Inference::body(std::size_t index) const {
  require(index < bodies_.size(), "sub-graph {} is missing", index);
  return *bodies_[index];
}

void Op::infer(Inference& io) const {
  require(io.output_count() >= traits().min_outputs && io.output_count() <= traits().max_outputs,
          "{} cannot have {} outputs", name(), io.output_count());
  io.forget_shapes();
  bool ranked = true;
  for (int i = 0; i < io.count(); ++i) {
    if (!io.has(i)) continue;
    require(traits().host || io.type(i).is_tensor(), "input {} is {}, but must be a tensor", i, io.type(i));
    ranked = ranked && io.type(i).ranked;
  }
  if (ranked || traits().takes_unranked || traits().host) kind_->infer(attributes_.get(), io);
  for (int i = 0; i < io.output_count(); ++i) {
    const TensorType& type = io.output(i);
    if (type.quant) type.quant->check(type.dtype, type.shape);
  }
}

}  // namespace ulna
