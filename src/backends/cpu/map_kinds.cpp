#include "backends/cpu/map_kinds.hpp"

#include "backends/cpu/scalar_maps.hpp"

namespace ulna::cpu {

MapKernel float_kernel(const KernelSet& kernels, Unary::Kind kind) {
  using enum Unary::Kind;
  switch (kind) {
    case Abs: return kernels.unary.abs;
    case Neg: return kernels.unary.neg;
    case Square: return kernels.unary.square;
    case Ceil: return kernels.unary.ceil;
    case Floor: return kernels.unary.floor;
    case Round: return kernels.unary.round;
    case Sqrt: return kernels.unary.sqrt;
    case Rsqrt: return kernels.unary.rsqrt;
    case Reciprocal: return kernels.unary.reciprocal;
    case Exp: return kernels.unary.exp;
    case Log: return kernels.unary.log;
    case Tanh: return kernels.unary.tanh;
    case Erf: return kernels.unary.erf;
    case Sigmoid: return kernels.unary.sigmoid;
    case Silu: return kernels.unary.silu;
    case HardSigmoid: return kernels.unary.hard_sigmoid;
    case HardSwish: return kernels.unary.hard_swish;
    case LeakyRelu: return kernels.unary.leaky_relu;
    case Elu: return kernels.unary.elu;
    case Softplus: return kernels.unary.softplus;
    case Gelu: return kernels.unary.gelu;
    case GeluTanh: return kernels.unary.gelu_tanh;
    case Sin: return kernels.sin;
    case Cos: return kernels.cos;
    case Sign: return kernels.sign;
    case IsNan: return kernels.is_nan;
    case IsInf: return kernels.is_inf;
    default: return library_kernel(kind);
  }
}

MapKernel arithmetic_kernel(const BinaryKernels& kernels, Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Add: return kernels.add;
    case Sub: return kernels.sub;
    case Mul: return kernels.mul;
    case Div: return kernels.div;
    case Max: return kernels.max;
    case Min: return kernels.min;
    case SquaredDifference: return kernels.squared_difference;
    case PRelu: return kernels.prelu;
    default: return nullptr;
  }
}

MapKernel compare_kernel(const CompareKernels& kernels, Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Equal: return kernels.equal;
    case NotEqual: return kernels.not_equal;
    case Less: return kernels.less;
    case LessEqual: return kernels.less_equal;
    case Greater: return kernels.greater;
    case GreaterEqual: return kernels.greater_equal;
    default: return nullptr;
  }
}

MapKernel integer_kernel(const IntegerKernels& kernels, Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Add: return kernels.add;
    case Sub: return kernels.sub;
    case Mul: return kernels.mul;
    case Max: return kernels.max;
    case Min: return kernels.min;
    case SquaredDifference: return kernels.squared_difference;
    case PRelu: return kernels.prelu;
    case And: return kernels.bit_and;
    case Or: return kernels.bit_or;
    case Xor: return kernels.bit_xor;
    case ShiftLeft: return kernels.shift_left;
    case ShiftRight: return kernels.shift_right;
    default: return compare_kernel(kernels.compare, kind);
  }
}

MapKernel integer_kernel(const IntegerKernels& kernels, Unary::Kind kind) {
  using enum Unary::Kind;
  switch (kind) {
    case Abs: return kernels.abs;
    case Neg: return kernels.neg;
    case Sign: return kernels.sign;
    case Square: return kernels.square;
    case Not: return kernels.bit_not;
    // Without bounds it is a copy.
    case Ceil:
    case Floor:
    case Round: return kernels.clamp;
    default: return nullptr;
  }
}

}  // namespace ulna::cpu
