// Operators whose every output element depends on the inputs' elements at the same place, after broadcasting.
#pragma once

#include "graph/op.hpp"

namespace ulna {

struct Unary {
  static constexpr std::string_view kName = "Unary";
  static constexpr Traits kTraits = {.converts = true};
  enum class Kind : std::uint8_t {
    // On any number.
    Abs,
    Neg,
    Sign,
    Square,
    /// Logical on bool, bitwise on integers.
    Not,
    // On real numbers: floats and quantised values.
    Ceil,
    Floor,
    /// Ties go to even.
    Round,
    Sqrt,
    Rsqrt,
    Reciprocal,
    Exp,
    Log,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Sigmoid,
    /// x * sigmoid(x).
    Silu,
    /// clamp(alpha * x + beta, 0, 1).
    HardSigmoid,
    /// x * clamp(x / 6 + 1 / 2, 0, 1).
    HardSwish,
    /// x < 0 ? alpha * x : x.
    LeakyRelu,
    /// x < 0 ? alpha * (exp(x) - 1) : x.
    Elu,
    Softplus,
    Gelu,
    GeluTanh,
    // These give bool.
    IsNan,
    IsInf,
  };
  Kind kind = Kind::Abs;
  float alpha = 0;
  float beta = 0;
  Element element(const Operands& inputs, int output) const;
  void infer(Inference& io) const;
};

/// ReLU and its relatives. The range is in real numbers, also for a quantised tensor.
struct Clamp {
  static constexpr std::string_view kName = "Clamp";
  Interval range;
  void infer(Inference& io) const;
};

/// Both inputs have one dtype, but for Pow's exponent and quantised inputs.
struct Binary {
  static constexpr std::string_view kName = "Binary";
  static constexpr Traits kTraits = {.converts = true};
  enum class Kind : std::uint8_t {
    Add,
    Sub,
    Mul,
    /// Truncates on integers.
    Div,
    FloorDiv,
    /// The result has the divisor's sign.
    FloorMod,
    /// The result has the dividend's sign.
    TruncMod,
    Pow,
    /// Max and Min pass NaN on.
    Max,
    Min,
    SquaredDifference,
    /// a < 0 ? a * b : a.
    PRelu,
    Atan2,
    /// And, Or and Xor are logical on bool, and bitwise on integers.
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    // These give bool.
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
  };
  Kind kind = Kind::Add;
  /// Applied to the result. Only rewrites set it, and only on floats and quantised values.
  Interval clamp = {};
  bool compares() const { return kind >= Kind::Equal; }
  Element element(const Operands& inputs, int output) const;
  void infer(Inference& io) const;
};

/// Inputs: a bool condition, the values where it holds, the values where it does not.
struct Select {
  static constexpr std::string_view kName = "Select";
  Element element(const Operands& inputs, int /*output*/) const { return inputs.type(1).element(); }
  void infer(Inference& io) const;
};

/// Converts stored numbers as `store_real` and `store_int` do, and takes no notice of quantisation.
struct Cast {
  static constexpr std::string_view kName = "Cast";
  DType to = DType::Float32;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {to}; }
  void infer(Inference& io) const;
};

/// Gives the same real numbers in the declared output element, by default float32: it quantises, dequantises or
/// requantises. Each side is a float or is quantised.
struct Convert {
  static constexpr std::string_view kName = "Convert";
  static constexpr Traits kTraits = {.converts = true};
  /// Under TFLite's arithmetic, requantises as its concatenation does: by a float32 factor, not a fixed-point one.
  bool by_float_factor = false;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Float32}; }
  void infer(Inference& io) const;
};

/// Whether it holds real numbers: floats, or quantised values.
inline bool is_real(const Element& element) { return is_float(element.dtype) || element.quant != nullptr; }

}  // namespace ulna
