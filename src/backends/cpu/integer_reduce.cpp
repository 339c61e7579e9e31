#include "backends/cpu/integer_reduce.hpp"

#include <cmath>

#include "backends/cpu/numbers.hpp"

namespace ulna::cpu {
namespace {

using Kind = Reduce::Kind;

template <Kind kKind>
Index combined(Index a, Index b) {
  if constexpr (kKind == Kind::Max) return std::max(a, b);
  if constexpr (kKind == Kind::Min) return std::min(a, b);
  const auto x = static_cast<std::uint64_t>(a);
  return static_cast<Index>(kKind == Kind::Product ? x * b : x + b);
}

/// Computes the results of a pass from `first` up to `last`.
using Fold = void (*)(const void* x, const AxisSplit& pass, Index first, Index last, Index* y);

template <class T, Kind kKind>
void fold(const void* data, const AxisSplit& pass, Index first, Index last, Index* y) {
  const Index length = pass.length;
  const Index inner = pass.inner;
  for (Index columns = 1; first < last; first += columns) {
    if (inner == 1) {
      const T* x = static_cast<const T*>(data) + first * length;
      auto total = static_cast<Index>(x[0]);
      for (Index i = 1; i < length; ++i) total = combined<kKind>(total, static_cast<Index>(x[i]));
      y[first] = total;
      continue;
    }
    const T* x = static_cast<const T*>(data) + first / inner * length * inner + first % inner;
    columns = std::min(last - first, inner - first % inner);
    std::copy_n(x, columns, y + first);
    for (Index i = 1; i < length; ++i) {
      for (Index j = 0; j < columns; ++j)
        y[first + j] = combined<kKind>(y[first + j], static_cast<Index>(x[i * inner + j]));
    }
  }
}

Fold fold_for(DType dtype, Kind kind) {
  return visit_integer(dtype, [&]<class T>(T) -> Fold {
    switch (kind) {
      case Kind::Max: return fold<T, Kind::Max>;
      case Kind::Min: return fold<T, Kind::Min>;
      case Kind::Product: return fold<T, Kind::Product>;
      default: return fold<T, Kind::Sum>;
    }
  });
}

/// Stores totals of `count` elements each.
void store_totals(Kind kind, Index* totals, Index count, const Element& x, const TensorType& y, std::byte* to) {
  const Index size = y.size();
  if (x.quant) {
    const Index zero = x.quant->zero_point() * (kind == Kind::Sum || kind == Kind::Mean ? count : 1);
    const double factor =
        double{x.quant->scale()} / y.quant->scale() / (kind == Kind::Mean ? static_cast<double>(count) : 1);
    const Interval range = {static_cast<float>(lowest_of(y.dtype)), static_cast<float>(highest_of(y.dtype))};
    for (Index i = 0; i < size; ++i) {
      const double steps = std::nearbyint(static_cast<double>(totals[i] - zero) * factor);
      totals[i] = static_cast<Index>(range.apply(steps + y.quant->zero_point()));
    }
  } else if (kind == Kind::Mean) {
    for (Index i = 0; i < size; ++i) totals[i] /= count;
  }
  visit_integer(y.dtype, [&, is_bool = y.dtype == DType::Bool]<class T>(T) {
    for (Index i = 0; i < size; ++i) reinterpret_cast<T*>(to)[i] = static_cast<T>(is_bool ? totals[i] != 0 : totals[i]);
  });
}

bool is_words(const Element& x) {
  return width_of(x.dtype) == 2 && x.quant && x.quant->is_per_tensor() && x.quant->scale() > 0;
}

}  // namespace

bool is_integer_reduce(const Graph& graph, const Node& node) {
  const Kind kind = node.op.as<Reduce>()->kind;
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  if (is_float(x.dtype) || kind == Kind::LogSumExp) return false;
  if (x.quant || y.quant) return is_words(x) && is_words(y) && kind != Kind::Product;
  if (x.dtype != y.dtype) return false;
  if (x.dtype == DType::Bool) return kind == Kind::Max || kind == Kind::Min;
  // The sum behind a mean must not wrap, and the totals have a sign.
  if (kind == Kind::Mean) return width_of(x.dtype) < 8;
  return x.dtype != DType::UInt64 || kind == Kind::Sum || kind == Kind::Product;
}

void lower_integer_reduce(const Context& context, NodeId id, const std::vector<AxisSplit>& passes) {
  const Node& node = context.node(id);
  const Kind kind = node.op.as<Reduce>()->kind;
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  Index totals = 0;
  for (const AxisSplit& pass : passes) totals += pass.outer * pass.inner;
  const auto kernel = [=, x_type = context.type(x), y_type = context.type(y)](const Frame& frame) {
    const void* from = frame.read(x);
    DType dtype = x_type.dtype;
    auto* to = reinterpret_cast<Index*>(frame.shared_scratch());
    for (const AxisSplit& pass : passes) {
      frame.team().run_ranges(
          pass.outer * pass.inner, kElementsPerTask / pass.length,
          [&](Index first, Index last, int) { fold_for(dtype, kind)(from, pass, first, last, to); });
      from = to;
      dtype = DType::Int64;
      to += pass.outer * pass.inner;
    }
    store_totals(kind, to - y_type.size(), x_type.size() / y_type.size(), x_type, y_type, frame.write(y));
  };
  context.lowering.add({.name = "reduce",
                        .nodes = {id},
                        .reads = {{x}},
                        .writes = {{y}},
                        .shared_scratch = totals * Index{sizeof(Index)},
                        .kernel = make_kernel(kernel)});
}

}  // namespace ulna::cpu
