#include "backends/opencl/links.hpp"

#include <bit>

#include "backends/opencl/fixed_point.hpp"
#include "backends/opencl/operator_names.hpp"
#include "backends/reference/kernels.hpp"
#include "backends/reference/tflite/binary.hpp"

namespace ulna::opencl {
namespace {

/// Integers are computed as int64, which does not hold every uint64.
bool is_whole(const Element& element) { return !is_real(element) && element.dtype != DType::UInt64; }

/// A function of one quantised number is a table that `ref` fills, and so is exact.
bool goes_by_table(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const bool is_plain_convert = node.op.is<Convert>() && !graph.type(node.outputs[0]).quant;
  return x.quant && !is_plain_convert && (node.op.is<Unary>() || node.op.is<Clamp>() || node.op.is<Convert>());
}

bool is_fixed_point(const Graph& graph, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  return binary != nullptr && node.arithmetic == Arithmetic::Tflite &&
         reference::tflite::has_integer_kernel(*binary, graph.type(node.inputs[0]), graph.type(node.inputs[1]),
                                               graph.type(node.outputs[0]));
}

class LinkWriter {
 public:
  LinkWriter(const Context& context, HookArguments& arguments) : context_(context), arguments_(arguments) {}

  std::string statement(const Node& node, const std::string& name, std::span<const Term> terms) {
    const TensorType& x = context_.type(node.inputs[0]);
    const TensorType& y = context_.type(node.outputs[0]);
    const auto stored = [&](const std::string& text) { return fmt::format("LINK_STORED({}, {}) ", name, text); };
    if (goes_by_table(context_.graph(), node)) {
      const std::string_view index = width_of(x.dtype) == 1 ? "uchar" : "ushort";
      return stored(fmt::format("ELEMENTS({})[({}){}]", table_for(node), index, terms[0].stored));
    }
    if (is_fixed_point(context_.graph(), node)) return stored(fixed_point_element(node, name, terms));
    if (node.op.is<Select>() && y.quant)
      return stored(fmt::format("{} ? {} : {}", terms[0].value(), terms[1].stored, terms[2].stored));
    if (node.op.is<Cast>()) {
      // It takes no notice of quantisation.
      const std::string from = x.quant ? terms[0].stored : terms[0].value();
      if (is_integer(y.dtype)) return stored(is_float(x.dtype) ? fmt::format("TRUNCATED({}, {})", name, from) : from);
      return fmt::format("LINK({}, {}) ", name, from);
    }
    return fmt::format("LINK({}, {}) ", name, is_real(x) ? real_value(node, terms) : whole_value(node, terms));
  }

 private:
  std::string two_floats(float a, float b) {
    return fmt::format("as_float2({}.lo)",
                       arguments_.number({std::bit_cast<std::int32_t>(a), std::bit_cast<std::int32_t>(b), 0, 0}));
  }

  std::string table_for(const Node& node) {
    const TensorType& x = context_.type(node.inputs[0]);
    const Index count = Index{1} << (8 * width_of(x.dtype));
    const TensorType y(context_.type(node.outputs[0]).element(), {count});
    return arguments_.input(context_.packed({&node, "table"}, y.dtype, count, [&](std::byte* to) {
      const TensorType all(x.element(), {count});
      const Buffer bits(all.byte_size());
      for (Index i = 0; i < count; ++i) store_int(x.dtype, bits.data(), i, i);
      const std::array<Operand, 1> inputs = {{{&all, bits.data()}}};
      std::memcpy(to, reference::evaluate(node.op, node.arithmetic, inputs, std::array{&y})[0].data(), y.byte_size());
    }));
  }

  std::string clamp_real(const std::string& value, Interval range) {
    return range.is_unbounded() ? value : fmt::format("real_clamp({}, {})", value, two_floats(range.lo, range.hi));
  }

  std::string real_value(const Node& node, std::span<const Term> terms) {
    std::string x = terms[0].value();
    if (const auto* unary = node.op.as<Unary>()) {
      const std::string more = has_parameters(unary->kind) ? ", " + two_floats(unary->alpha, unary->beta) : "";
      return fmt::format("{}({}{})", real_function(unary->kind), x, more);
    }
    if (const auto* binary = node.op.as<Binary>())
      return clamp_real(fmt::format("{}({}, (float){})", real_function(binary->kind), x, terms[1].value()),
                        binary->clamp);
    if (const auto* clamp = node.op.as<Clamp>()) return clamp_real(x, clamp->range);
    return x;
  }

  std::string whole_value(const Node& node, std::span<const Term> terms) {
    const std::string x = terms[0].value();
    const DType dtype = context_.type(node.inputs[0]).dtype;
    if (node.op.is<Select>()) return fmt::format("{} ? {} : {}", x, terms[1].value(), terms[2].value());
    if (const auto* unary = node.op.as<Unary>()) {
      const bool is_logical = dtype == DType::Bool && unary->kind == Unary::Kind::Not;
      return fmt::format("{}({})", is_logical ? "!" : whole_function(unary->kind), x);
    }
    if (const auto* binary = node.op.as<Binary>()) {
      const bool divides = divides_integers(context_.graph(), node);
      return fmt::format("{}({}, {}({}))", whole_function(binary->kind), x, divides ? "NONZERO" : "", terms[1].value());
    }
    const Interval range = node.op.as<Clamp>()->range;
    std::array<Index, 2> bounds = {};
    for (const int i : {0, 1}) store_real(DType::Int64, bounds.data(), i, i == 0 ? range.lo : range.hi);
    for (Index& bound : bounds) bound = std::clamp(bound, lowest_of(dtype), highest_of(dtype));
    return fmt::format("whole_clamp({}, as_long2({}))", x, arguments_.number(std::bit_cast<Numbers>(bounds)));
  }

  /// The name of an int2. Two share an argument.
  std::string two_ints(Index a, Index b) {
    const bool shares = !half_used_.empty();
    if (!shares) half_used_ = arguments_.number({});
    Numbers& numbers = arguments_.numbers.back().second;
    numbers[shares ? 2 : 0] = narrow_index(a);
    numbers[shares ? 3 : 1] = narrow_index(b);
    return shares ? std::exchange(half_used_, {}) + ".hi" : half_used_ + ".lo";
  }

  std::string rescaled(const std::string& steps, const Multiplier& by) {
    return fmt::format("{}({}, {})", scales_down(by) ? "rescaled_down" : "rescaled", steps,
                       two_ints(by.mantissa, by.exponent));
  }

  /// The stored result of a Binary in TFLite's integer arithmetic.
  std::string fixed_point_element(const Node& node, const std::string& name, std::span<const Term> terms) {
    using enum Binary::Kind;
    const Binary& op = *node.op.as<Binary>();
    const TensorType& a_type = context_.type(node.inputs[0]);
    const TensorType& b_type = context_.type(node.inputs[1]);
    const TensorType& y = context_.type(node.outputs[0]);
    const reference::tflite::BinaryScaling scaling = reference::tflite::binary_scaling(op, a_type, b_type, y);
    const std::string a = terms[0].steps();
    const std::string b = terms[1].steps();
    std::string steps;
    if (op.kind == Div) {
      const Multiplier& by = scaling.to_output;
      steps = fmt::format("fixed_quotient({}, {}, {})", a, b, two_ints(by.mantissa, by.exponent));
    } else if (op.kind == Mul || op.kind == PRelu) {
      const bool may_overflow = a_type.dtype == DType::Int16 && b_type.dtype == DType::Int16;
      steps =
          rescaled(fmt::format("{}({}, {})", may_overflow ? "product_16" : "any_multiply", a, b), scaling.to_output);
      if (op.kind == PRelu) steps = fmt::format("{} < 0 ? {} : {}", a, steps, rescaled(a, scaling.from_a));
    } else {
      const std::string fine_a = rescaled(fmt::format("{} * {}", a, 1 << scaling.shift), scaling.from_a);
      const std::string fine_b = rescaled(fmt::format("{} * {}", b, 1 << scaling.shift), scaling.from_b);
      if (op.compares()) return fmt::format("{}({}, {})", real_function(op.kind), fine_a, fine_b);
      const std::string sum = fmt::format("{} {} {}", fine_a, op.kind == Add ? '+' : '-', fine_b);
      steps = rescaled(op.kind == SquaredDifference ? fmt::format("square_16({})", sum) : sum, scaling.to_output);
    }
    const auto [least, most] = step_bounds(y, op.clamp, node.arithmetic);
    return fmt::format("BOUNDED({}, {}, {})", name, steps, two_ints(least, most));
  }

  const Context& context_;
  HookArguments& arguments_;
  /// The last argument, while only its first two ints are taken.
  std::string half_used_;
};

}  // namespace

bool has_link(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const Op& op = node.op;
  if (!op.is<Unary>() && !op.is<Clamp>() && !op.is<Binary>() && !op.is<Select>() && !op.is<Cast>() && !op.is<Convert>())
    return false;
  const auto is_coded = [&](ValueId id) { return has_code(facts, graph.type(id)); };
  if (!std::ranges::all_of(node.inputs, is_coded) || !is_coded(node.outputs[0])) return false;
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  if (op.is<Select>() || op.is<Cast>() || goes_by_table(graph, node)) return true;
  if (y.dtype == DType::Float64) return false;
  if (const auto* unary = op.as<Unary>())
    return computes_as_float(x) ? !real_function(unary->kind).empty()
                                : is_whole(x) && !whole_function(unary->kind).empty();
  if (const auto* binary = op.as<Binary>()) {
    const TensorType& b = graph.type(node.inputs[1]);
    if (is_whole(x) && is_whole(b)) return !whole_function(binary->kind).empty();
    return computes_as_float(x) && (computes_as_float(b) || is_whole(b)) && !real_function(binary->kind).empty();
  }
  return computes_as_float(x) || (op.is<Clamp>() && is_whole(x));
}

bool divides_integers(const Graph& graph, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  return binary != nullptr && binary->kind >= Binary::Kind::Div && binary->kind <= Binary::Kind::TruncMod &&
         !is_real(graph.type(node.inputs[0]));
}

std::string link_statement(const Context& context, const Node& node, const std::string& name,
                           std::span<const Term> terms, HookArguments& arguments) {
  return LinkWriter(context, arguments).statement(node, name, terms);
}

}  // namespace ulna::opencl
