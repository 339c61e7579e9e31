#include "backends/cpu/map_recipe.hpp"

#include <bit>
#include <cmath>

#include "backends/cpu/map_kinds.hpp"
#include "backends/cpu/scalar_maps.hpp"
#include "backends/reference/kernels.hpp"
#include "backends/reference/tflite/fixed_point.hpp"

namespace ulna::cpu {
namespace {

static_assert(static_cast<int>(DType::Bool) + 1 == kDTypes);

/// Whether the kernel for signed integers gives the same bits for unsigned ones.
bool ignores_sign(Binary::Kind kind) {
  using enum Binary::Kind;
  return kind <= Mul || (kind >= And && kind <= ShiftLeft) || kind == Equal || kind == NotEqual;
}

/// A type that holds every value of `dtype`, and has a cast to every other but the 16-bit floats.
DType working_type(DType dtype) {
  if (dtype == DType::UInt32) return DType::Int64;
  return width_of(dtype) >= 4 ? dtype : is_float(dtype) ? DType::Float32 : DType::Int32;
}

/// Quantised in at most 16 bits, with one scale above 0.
bool is_narrow(const Element& x) {
  return x.quant && x.quant->is_per_tensor() && x.quant->scale() > 0 && width_of(x.dtype) <= 2;
}

/// Whether float32 serves to compute with it.
bool fits_floats(const Element& x) { return is_narrow(x) || (is_float(x.dtype) && x.dtype != DType::Float64); }

bool is_quantized_int32(const Element& x) { return x.dtype == DType::Int32 && x.quant && x.quant->is_per_tensor(); }

/// Folds the output's scale into the inputs', so that the kernel's result is in steps of 1.
void divide_by_output_scale(Binary::Kind kind, float scale, MapArgs& args) {
  using enum Binary::Kind;
  const float divisor = kind == SquaredDifference ? std::sqrt(scale) : scale;
  args.a.form.scale /= divisor;
  if (kind != Mul && kind != Div && kind != PRelu) args.b.form.scale /= divisor;
}

class RecipeWriter {
 public:
  RecipeWriter(const KernelSet& kernels, WeightStore* tables, const Graph& graph, const Node& node)
      : kernels_(kernels),
        tables_(tables),
        graph_(graph),
        node_(node),
        x_(graph.type(node.inputs[0])),
        y_(graph.type(node.outputs[0])) {}

  MapRecipe of(const Unary& op) const {
    if (is_narrow(x_)) return by_table();
    if (x_.dtype == DType::Bool) return {.core = {kernels_.logical.negate}};
    if (is_real(x_)) return in_floats({float_kernel(kernels_, op.kind), {.alpha = op.alpha, .beta = op.beta}});
    if (x_.dtype == DType::UInt64 && (op.kind == Unary::Kind::Abs || op.kind == Unary::Kind::Sign)) return {};
    return in_integers({integer_kernel(integers(), op.kind)});
  }

  MapRecipe of(const Clamp& op) const {
    if (is_bytes(x_)) return by_table();
    if (is_real(x_)) return in_floats({kernels_.unary.clamp, {.output = {op.range.lo, op.range.hi}}});
    // The bounds are floats, which cannot hold the ends of these types.
    if (x_.dtype == DType::UInt32 || x_.dtype == DType::UInt64 || x_.dtype == DType::Bool) return {};
    const Interval type = {static_cast<float>(lowest_of(x_.dtype)), static_cast<float>(highest_of(x_.dtype))};
    return in_integers({integers().clamp, {.output = {type.apply(op.range.lo), type.apply(op.range.hi)}}});
  }

  MapRecipe of(const Binary& op) const {
    const Element& b = graph_.type(node_.inputs[1]);
    if (!is_real(x_)) return is_real(b) ? MapRecipe{} : of_integers(op.kind, b.dtype);
    if (x_.quant || b.quant) return of_quantized(op, b);
    return in_floats(float_binary(op));
  }

  MapRecipe of(const Select& /*op*/) const { return {.core = {kernels_.select[std::countr_zero(size_of(y_.dtype))]}}; }

  MapRecipe of(const Cast& /*op*/) const {
    if (x_.dtype == DType::Float64 && y_.dtype == DType::Float16) return {.core = {doubles_to_halves}};
    if (const MapKernel direct = cast(x_.dtype, y_.dtype)) return {.core = {direct}};
    const DType from = working_type(x_.dtype);
    const DType to = is_float(y_.dtype) ? working_type(y_.dtype) : y_.dtype;
    return {{conversion(x_.dtype, from)}, {cast(from, to)}, conversion(to, y_.dtype)};
  }

  MapRecipe of(const Convert& /*op*/) const {
    if (!x_.quant && !y_.quant) return of(Cast{});
    // float32 has too few bits to requantise to int32.
    if (y_.quant && (is_bytes(x_) || (is_narrow(x_) && is_quantized_int32(y_)))) return by_table();
    const bool reads = fits_floats(x_) || is_quantized_int32(x_);
    if (!reads || !(fits_floats(y_) || (is_quantized_int32(y_) && !x_.quant))) return {};
    if (y_.is_float32()) return {.core = to_floats(x_)};
    return {{to_floats(x_)}, from_floats(y_)};
  }

 private:
  MapKernel cast(DType from, DType to) const { return kernels_.cast[static_cast<int>(from)][static_cast<int>(to)]; }
  BoundMapKernel conversion(DType from, DType to) const { return {from == to ? nullptr : cast(from, to)}; }

  BoundMapKernel to_floats(const Element& x) const {
    if (!x.quant) return conversion(x.dtype, DType::Float32);
    return dequantizer(kernels_, x.dtype, x.quant->scale(), x.quant->zero_point());
  }
  BoundMapKernel from_floats(const Element& y) const {
    if (!y.quant) return conversion(DType::Float32, y.dtype);
    return quantizer(kernels_, y.dtype, y.quant->scale(), y.quant->zero_point());
  }

  MapRecipe in_floats(const BoundMapKernel& core) const {
    MapRecipe recipe{.core = core};
    for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
      const Element& input = graph_.type(node_.inputs[i]);
      // Only a power's exponent can be a plain integer here.
      const bool is_exponent = !is_real(input) && cast(input.dtype, DType::Float32) != nullptr;
      if (!fits_floats(input) && !is_exponent) return {};
      recipe.before[i] = to_floats(input);
    }
    if (y_.dtype == DType::Bool) return recipe;
    if (!fits_floats(y_)) return {};
    recipe.after = from_floats(y_);
    return recipe;
  }

  DType integer_type() const { return working_type(x_.dtype) == DType::Int32 ? DType::Int32 : DType::Int64; }
  const IntegerKernels& integers() const { return integer_type() == DType::Int32 ? kernels_.int32 : kernels_.int64; }

  MapRecipe in_integers(const BoundMapKernel& core, bool compares = false) const {
    if (y_.quant) return {};
    if (x_.dtype == DType::UInt64) return {.core = core};
    const BoundMapKernel widen = conversion(x_.dtype, integer_type());
    return {{widen, node_.inputs.size() > 1 ? widen : BoundMapKernel{}},
            core,
            compares ? BoundMapKernel{} : conversion(integer_type(), y_.dtype)};
  }

  MapRecipe of_integers(Binary::Kind kind, DType b) const {
    using enum Binary::Kind;
    if (x_.dtype == DType::Bool && (kind == And || kind == Or || kind == Xor)) {
      const LogicalKernels& logical = kernels_.logical;
      return {.core = {kind == And ? logical.both : kind == Or ? logical.either : logical.one_of}};
    }
    if (x_.dtype == DType::UInt64 && !ignores_sign(kind)) return {};
    if (b != x_.dtype) {
      // A power of int32 with an exponent of int64, or the other way round.
      const auto is_wide = [](DType dtype) { return dtype == DType::Int32 || dtype == DType::Int64; };
      if (!is_wide(x_.dtype) || !is_wide(b)) return {};
      return {{conversion(x_.dtype, DType::Int64), conversion(b, DType::Int64)},
              {dividing_kernel(kind, DType::Int64)},
              conversion(DType::Int64, y_.dtype)};
    }
    const MapKernel kernel = integer_kernel(integers(), kind);
    return in_integers({kernel != nullptr ? kernel : dividing_kernel(kind, integer_type())}, kind >= Equal);
  }

  BoundMapKernel float_binary(const Binary& op) const {
    if (op.compares()) return {compare_kernel(kernels_.compare, op.kind)};
    MapArgs args{.output = {op.clamp.lo, op.clamp.hi}};
    if (op.kind == Binary::Kind::Pow) {
      const TensorType& b = graph_.type(node_.inputs[1]);
      const Tensor* exponent = graph_.constant(node_.inputs[1]);
      if (exponent != nullptr && b.size() == 1) args.alpha = static_cast<float>(to_reals(b, exponent->data())[0]);
      return {kernels_.pow, args};
    }
    const MapKernel kernel = arithmetic_kernel(kernels_.binary, op.kind);
    return {kernel != nullptr ? kernel : library_kernel(op.kind), args};
  }

  MapRecipe of_quantized(const Binary& op, const Element& b) const {
    const bool is_tflite = node_.arithmetic == Arithmetic::Tflite;
    if (op.compares()) {
      if (is_tflite && is_bytes(x_) && is_bytes(b)) {
        return {{to_256ths(x_, 0), to_256ths(b, 1)}, {compare_kernel(kernels_.int32.compare, op.kind)}};
      }
      // Under two scales, rounding to float32 could make two numbers equal.
      const bool is_exact = x_ == b && !(is_tflite && is_8_bit_integer(x_.dtype));
      return is_exact ? in_floats(float_binary(op)) : MapRecipe{};
    }
    const MapKernel on_bytes = arithmetic_kernel(kernels_.binary_bytes, op.kind);
    if (on_bytes != nullptr && is_bytes(x_) && is_bytes(b) && is_bytes(y_)) {
      MapArgs args{.a = {.form = byte_form(x_)},
                   .b = {.form = byte_form(b)},
                   .output = output_form(y_, op.clamp, node_.arithmetic)};
      divide_by_output_scale(op.kind, y_.quant->scale(), args);
      return {.core = {on_bytes, args}};
    }
    // Floats would be more than a step from the reference where the function jumps, or where TFLite is coarse.
    const bool is_smooth = on_bytes != nullptr || op.kind == Binary::Kind::Pow;
    if (!is_smooth || (is_tflite && op.kind == Binary::Kind::SquaredDifference)) return {};
    return in_floats(float_binary(op));
  }

  BoundMapKernel look_up(const WeightStore::Key& key, Index from_width, Index to_width,
                         FunctionRef<Buffer()> make) const {
    return {look_up_kernel(from_width, to_width),
            {.extra = tables_ != nullptr ? tables_->get(key, make).data() : nullptr}};
  }

  /// The int32 by which TFLite compares bytes.
  BoundMapKernel to_256ths(const Element& x, Index input) const {
    return look_up({&node_, "256ths", {input}}, 1, 4, [&] {
      const auto multiplier = reference::tflite::Multiplier::of(x.quant->scale());
      Buffer table(256 * sizeof(std::int32_t));
      for (int i = 0; i < 256; ++i) {
        const auto byte = static_cast<std::uint8_t>(i);
        const Index steps = load_int(x.dtype, &byte, 0) - x.quant->zero_point();
        table.as<std::int32_t>()[i] = static_cast<std::int32_t>(multiplier(steps * 256));
      }
      return table;
    });
  }

  /// The reference's answer for each input that there is.
  MapRecipe by_table() const {
    if (width_of(y_.dtype) > 4 || (y_.quant && !y_.quant->is_per_tensor())) return {};
    const auto make = [&] {
      const Index size = Index{1} << 8 * width_of(x_.dtype);
      const TensorType x(x_, {size});
      const TensorType y(y_, {size});
      const Buffer inputs(x.byte_size());
      for (Index i = 0; i < size; ++i) store_int(x.dtype, inputs.data(), i, i);
      const Operand operand{&x, inputs.data()};
      Buffer table(y.byte_size());
      const reference::Result result{&y, table.data()};
      reference::compute(node_.op, reference::Call({&operand, 1}, {&result, 1}, node_.arithmetic));
      return table;
    };
    return {.core = look_up({&node_, "table"}, width_of(x_.dtype), width_of(y_.dtype), make)};
  }

  const KernelSet& kernels_;
  WeightStore* tables_;
  const Graph& graph_;
  const Node& node_;
  const Element& x_;
  const Element& y_;
};

template <class... Ops>
MapRecipe recipe_of_any(const RecipeWriter& writer, const Op& op) {
  MapRecipe recipe;
  ((op.is<Ops>() ? void(recipe = writer.of(*op.as<Ops>())) : void()), ...);
  return recipe;
}

}  // namespace

MapRecipe map_recipe(const KernelSet& kernels, WeightStore* tables, const Graph& graph, const Node& node) {
  if (node.input(0) == kNoValue) return {};
  return recipe_of_any<Unary, Clamp, Binary, Select, Cast, Convert>(RecipeWriter(kernels, tables, graph, node),
                                                                    node.op);
}

BoundMapKernel dequantizer(const KernelSet& kernels, DType dtype, float scale, std::int32_t zero_point) {
  const Index width = width_of(dtype);
  return {width == 1   ? kernels.bytes_to_floats
          : width == 2 ? kernels.words_to_floats
                       : ints_to_floats,
          {.a = {.form = {is_signed_integer(dtype), zero_point, scale}}}};
}

BoundMapKernel quantizer(const KernelSet& kernels, DType dtype, float scale, std::int32_t zero_point) {
  const Index width = width_of(dtype);
  const OutputForm output = {static_cast<float>(lowest_of(dtype) - zero_point),
                             static_cast<float>(highest_of(dtype) - zero_point), zero_point};
  return {width == 1   ? kernels.quantize
          : width == 2 ? kernels.quantize_words
                       : quantize_ints,
          {.output = output, .alpha = scale}};
}

}  // namespace ulna::cpu
