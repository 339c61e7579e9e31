#include "backends/cpu/map_kernel.hpp"

#include <cmath>
#include <numeric>

#include "backends/reference/kernels.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::cpu {
namespace {

MapKernel UnaryKernels::* unary_kernel(Unary::Kind kind) {
  using enum Unary::Kind;
  switch (kind) {
    case Abs: return &UnaryKernels::abs;
    case Neg: return &UnaryKernels::neg;
    case Square: return &UnaryKernels::square;
    case Ceil: return &UnaryKernels::ceil;
    case Floor: return &UnaryKernels::floor;
    case Round: return &UnaryKernels::round;
    case Sqrt: return &UnaryKernels::sqrt;
    case Rsqrt: return &UnaryKernels::rsqrt;
    case Reciprocal: return &UnaryKernels::reciprocal;
    case Exp: return &UnaryKernels::exp;
    case Log: return &UnaryKernels::log;
    case Tanh: return &UnaryKernels::tanh;
    case Erf: return &UnaryKernels::erf;
    case Sigmoid: return &UnaryKernels::sigmoid;
    case Silu: return &UnaryKernels::silu;
    case HardSigmoid: return &UnaryKernels::hard_sigmoid;
    case HardSwish: return &UnaryKernels::hard_swish;
    case LeakyRelu: return &UnaryKernels::leaky_relu;
    case Elu: return &UnaryKernels::elu;
    case Softplus: return &UnaryKernels::softplus;
    case Gelu: return &UnaryKernels::gelu;
    case GeluTanh: return &UnaryKernels::gelu_tanh;
    default: return nullptr;
  }
}

MapKernel BinaryKernels::* binary_kernel(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Add: return &BinaryKernels::add;
    case Sub: return &BinaryKernels::sub;
    case Mul: return &BinaryKernels::mul;
    case Div: return &BinaryKernels::div;
    case Max: return &BinaryKernels::max;
    case Min: return &BinaryKernels::min;
    case SquaredDifference: return &BinaryKernels::squared_difference;
    case PRelu: return &BinaryKernels::prelu;
    default: return nullptr;
  }
}

/// y = b[a], for a table of 256 bytes.
void look_up(const MapArgs& args) {
  const auto* table = static_cast<const std::uint8_t*>(args.b.data);
  const Index columns = args.columns;
  for (Index row = 0; row < args.rows; ++row) {
    const auto* x = static_cast<const std::uint8_t*>(args.a.data) + row * args.a.stride;
    auto* y = static_cast<std::uint8_t*>(args.y) + row * args.y_stride;
#pragma GCC unroll 4
    for (Index i = 0; i < columns; ++i) y[i] = table[x[i]];
  }
}

/// The reference's answer for each of the 256 inputs.
const void* table_of(const Context& context, const Node& node) {
  const auto make = [&] {
    std::array<std::uint8_t, 256> inputs{};
    std::iota(inputs.begin(), inputs.end(), 0);
    const TensorType x(context.type(node.inputs[0]).element(), {256});
    const TensorType y(context.type(node.outputs[0]).element(), {256});
    const Operand operand{&x, inputs.data()};
    Buffer table(256);
    const reference::Result result{&y, table.data()};
    reference::compute(node.op, reference::Call({&operand, 1}, {&result, 1}, node.arithmetic));
    return table;
  };
  return context.lowering.weights().get({&node, "table"}, make).data();
}

/// Folds the output's scale into the inputs', so that the kernel's result is in steps of 1.
void divide_by_output_scale(Binary::Kind kind, float scale, MapArgs& args) {
  using enum Binary::Kind;
  const float divisor = kind == SquaredDifference ? std::sqrt(scale) : scale;
  args.a.form.scale /= divisor;
  if (kind != Mul && kind != Div && kind != PRelu) args.b.form.scale /= divisor;
}

}  // namespace

bool has_map_kernel(const Graph& graph, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  const auto* unary = node.op.as<Unary>();
  if (binary == nullptr && unary == nullptr && !node.op.is<Clamp>() && !node.op.is<Convert>()) return false;
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  const bool floats = x.is_float32() && y.is_float32();
  const bool bytes = is_bytes(x) && is_bytes(y);
  if (binary != nullptr) {
    const TensorType& b = graph.type(node.inputs[1]);
    return binary_kernel(binary->kind) != nullptr && (floats ? b.is_float32() : bytes && is_bytes(b));
  }
  if (node.op.is<Convert>()) return (x.is_float32() || is_bytes(x)) && (y.is_float32() || is_bytes(y));
  return bytes || (floats && (unary == nullptr || unary_kernel(unary->kind) != nullptr));
}

BoundMapKernel bind_map_kernel(const Context& context, const Node& node) {
  const KernelSet& kernels = context.kernels;
  const TensorType& x = context.type(node.inputs[0]);
  const TensorType& y = context.type(node.outputs[0]);
  MapArgs args{.a = {.form = byte_form(x)}, .output = output_form(y)};
  if (const auto* binary = node.op.as<Binary>()) {
    args.b.form = byte_form(context.type(node.inputs[1]));
    args.output = output_form(y, binary->clamp, node.arithmetic);
    if (y.quant) divide_by_output_scale(binary->kind, y.quant->scale(), args);
    return {(y.quant ? kernels.binary_bytes : kernels.binary).*binary_kernel(binary->kind), args};
  }
  if (x.quant && y.quant) {
    args.b.data = table_of(context, node);
    return {look_up, args};
  }
  if (x.quant) return {kernels.bytes_to_floats, args};
  if (y.quant) {
    args.alpha = y.quant->scale();
    return {kernels.quantize, args};
  }
  if (const auto* unary = node.op.as<Unary>()) {
    args.alpha = unary->alpha;
    args.beta = unary->beta;
    return {kernels.unary.*unary_kernel(unary->kind), args};
  }
  if (const auto* clamp = node.op.as<Clamp>()) args.output = output_form(y, clamp->range);
  return {kernels.unary.clamp, args};
}

}  // namespace ulna::cpu
