#include "backends/opencl/operator_names.hpp"

namespace ulna::opencl {
namespace {

std::string_view comparison(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Equal: return "any_equal";
    case NotEqual: return "any_not_equal";
    case Less: return "any_less";
    case LessEqual: return "any_less_equal";
    case Greater: return "any_greater";
    case GreaterEqual: return "any_greater_equal";
    default: return {};
  }
}

}  // namespace

std::string_view real_function(Unary::Kind kind) {
  using enum Unary::Kind;
  switch (kind) {
    case Abs: return "fabs";
    case Neg: return "real_neg";
    case Sign: return "real_sign";
    case Square: return "real_square";
    case Ceil: return "ceil";
    case Floor: return "floor";
    case Round: return "rint";
    case Sqrt: return "sqrt";
    case Rsqrt: return "rsqrt";
    case Reciprocal: return "real_reciprocal";
    case Exp: return "exp";
    case Log: return "log";
    case Sin: return "sin";
    case Cos: return "cos";
    case Tan: return "tan";
    case Asin: return "asin";
    case Acos: return "acos";
    case Atan: return "atan";
    case Sinh: return "sinh";
    case Cosh: return "cosh";
    case Tanh: return "tanh";
    case Asinh: return "asinh";
    case Acosh: return "acosh";
    case Atanh: return "atanh";
    case Erf: return "erf";
    case IsNan: return "isnan";
    case IsInf: return "isinf";
    case Sigmoid: return "real_sigmoid";
    case Silu: return "real_silu";
    case HardSigmoid: return "real_hard_sigmoid";
    case HardSwish: return "real_hard_swish";
    case LeakyRelu: return "real_leaky_relu";
    case Elu: return "real_elu";
    case Softplus: return "real_softplus";
    case Gelu: return "real_gelu";
    case GeluTanh: return "real_gelu_tanh";
    default: return {};
  }
}

std::string_view real_function(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Add: return "any_add";
    case Sub: return "any_subtract";
    case Mul: return "any_multiply";
    case Div: return "quotient";
    case FloorDiv: return "real_floor_div";
    case FloorMod: return "real_floor_mod";
    case TruncMod: return "fmod";
    case Pow: return "pow";
    case Max: return "real_max";
    case Min: return "real_min";
    case SquaredDifference: return "real_squared_difference";
    case PRelu: return "real_prelu";
    case Atan2: return "atan2";
    default: return comparison(kind);
  }
}

std::string_view whole_function(Unary::Kind kind) {
  using enum Unary::Kind;
  switch (kind) {
    case Abs: return "whole_abs";
    case Neg: return "whole_neg";
    case Sign: return "whole_sign";
    case Square: return "whole_square";
    case Not: return "whole_not";
    case Ceil:
    case Floor:
    case Round: return "whole_same";
    default: return {};
  }
}

std::string_view whole_function(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Add: return "whole_add";
    case Sub: return "whole_subtract";
    case Mul: return "whole_multiply";
    case Div: return "whole_div";
    case FloorDiv: return "whole_floor_div";
    case FloorMod: return "whole_floor_mod";
    case TruncMod: return "whole_mod";
    case Max: return "whole_max";
    case Min: return "whole_min";
    case SquaredDifference: return "whole_squared_difference";
    case PRelu: return "whole_prelu";
    case And: return "whole_and";
    case Or: return "whole_or";
    case Xor: return "whole_xor";
    case ShiftLeft: return "whole_shift_left";
    case ShiftRight: return "whole_shift_right";
    default: return comparison(kind);
  }
}

bool has_parameters(Unary::Kind kind) {
  return kind == Unary::Kind::HardSigmoid || kind == Unary::Kind::LeakyRelu || kind == Unary::Kind::Elu;
}

}  // namespace ulna::opencl
