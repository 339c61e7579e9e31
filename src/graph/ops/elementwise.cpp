#include "graph/ops/elementwise.hpp"

namespace ulna {
namespace {

/// Only a quantised result may have another dtype than the inputs give it.
void require_output(const Inference& io, const Element& natural) {
  require(io.output().dtype == natural.dtype || (natural.quant && io.output().quant),
          "the output is declared as {}, but the inputs give {}", io.output().dtype, natural.dtype);
}

/// Follows sums, products and quotients of known sizes, as exporters write them in front of a Reshape.
void follow_contents(Binary::Kind kind, Inference& io) {
  using enum Binary::Kind;
  if ((kind != Add && kind != Sub && kind != Mul && kind != Div) || !io.holds_ints(0) || !io.holds_ints(1)) return;
  const Ints a = *io.ints(0);
  const Ints b = *io.ints(1);
  const auto is_small = [](Index value) { return value > -(1 << 15) && value < 1 << 15; };
  Ints contents;
  for (Index i = 0; i < io.output().size(); ++i) {
    const Index x = a[a.size() == 1 ? 0 : i];
    const Index y = b[b.size() == 1 ? 0 : i];
    if (!is_small(x) || !is_small(y) || (kind == Div && y == 0)) return;
    contents.push_back(kind == Add ? x + y : kind == Sub ? x - y : kind == Mul ? x * y : x / y);
  }
  io.set_contents(contents);
}

}  // namespace

Element Unary::element(const Operands& inputs, int /*output*/) const {
  return kind >= Kind::IsNan ? Element{DType::Bool} : inputs.type(0).element();
}

void Unary::infer(Inference& io) const {
  require(kind == Kind::Not ? !is_real(io.type(0)) : io.dtype(0) != DType::Bool, "it is not defined on {}", io.type(0));
  require_output(io, element(io, 0));
  io.set_shape(io.shape(0));
}

void Clamp::infer(Inference& io) const { io.set_shape(io.shape(0)); }

Element Binary::element(const Operands& inputs, int /*output*/) const {
  return compares() ? Element{DType::Bool} : inputs.type(0).element();
}

void Binary::infer(Inference& io) const {
  if (kind != Kind::Pow && !(io.type(0).quant && io.type(1).quant)) io.require_same_dtype(0, 1);
  require(kind < Kind::And || compares() || !is_real(io.type(0)), "it is not defined on {}", io.type(0));
  require_output(io, element(io, 0));
  io.set_shape(broadcast(io.shape(0), io.shape(1)));
  follow_contents(kind, io);
}

void Select::infer(Inference& io) const {
  require(io.dtype(0) == DType::Bool, "the condition is {}, but must be bool", io.dtype(0));
  io.require_same_dtype(1, 2);
  io.set_shape(broadcast(io.shape(0), broadcast(io.shape(1), io.shape(2))));
}

void Cast::infer(Inference& io) const {
  io.set_shape(io.shape(0));
  if ((to != DType::Int64 && to != DType::Int32) || !io.holds_ints(0)) return;
  const Ints contents = *io.ints(0);
  const auto fits = [&](Index value) {
    return !is_known(value) || (value >= lowest_of(to) && value <= highest_of(to));
  };
  if (std::all_of(contents.begin(), contents.end(), fits)) io.set_contents(contents);
}

void Convert::infer(Inference& io) const {
  require(is_real(io.type(0)) && is_real(io.output()), "{} cannot be converted to {}: a scale is missing", io.type(0),
          io.output());
  io.set_shape(io.shape(0));
}

}  // namespace ulna
