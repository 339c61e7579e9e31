// Einsum, as transposes, sums and matrix products, taking the operands from left to right.
#include <cctype>

#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

constexpr std::string_view kEllipsis = "...";

/// Each axis has a letter of the equation. Those under an ellipsis have the codes ..., 2, 1.
using Labels = std::string;

struct Labelled {
  Expr value;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that `others` has too, or those that it lacks.
Labels filtered(Labels labels, const Labels& others, bool shared) {
  std::erase_if(labels, [&](char label) { return has(others, label) != shared; });
  return labels;
}

Ints axes_of(const Labels& wanted, const Labels& all) {
  Ints axes;
  for (const char label : wanted) axes.push_back(static_cast<Index>(all.find(label)));
  return axes;
}

Labels read_term(std::string_view term, Index hidden_axes) {
  const std::size_t dots = term.find(kEllipsis);
  Labels labels(term);
  if (dots != Labels::npos) labels.erase(dots, kEllipsis.size());
  require(std::ranges::all_of(labels, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; }) &&
              labels.size() <= kMaxRank && hidden_axes >= 0,
          "the term {} of the equation is malformed, or does not fit its operand", quote(term));
  for (Index i = 1; dots != Labels::npos && i <= hidden_axes; ++i) labels.insert(dots, 1, static_cast<char>(i));
  return labels;
}

Expr arranged(const Labelled& x, const Labels& order) { return transpose(x.value, axes_of(order, x.labels)); }

/// A label that stands twice means a diagonal: every (n + 1)th cell of the flattened square.
Labelled without_repeats(Labelled x) {
  for (std::size_t first = 0; first < x.labels.size();) {
    const char label = x.labels[first];
    const std::size_t second = x.labels.find(label, first + 1);
    if (second == Labels::npos) {
      ++first;
      continue;
    }
    const Expr square = move_axis(move_axis(x.value, static_cast<Index>(second), -1), static_cast<Index>(first), -1);
    const Expr side = size_along(square, -1);
    const Expr flat = reshape(square, {shape_of(square, 0, -2), side * side});
    x.value = emit(Slice{}, {flat, flat.ints({0}), flat.ints({kToEnd}), flat.ints({-1}), side + 1});
    x.labels.erase(second, 1).erase(first, 1).push_back(label);
  }
  return x;
}

Labelled summed_down_to(const Labelled& x, const Labels& needed) {
  const Ints axes = axes_of(filtered(x.labels, needed, false), x.labels);
  return axes.empty() ? x : Labelled{reduce(Reduce::Kind::Sum, x.value, axes, false), filtered(x.labels, needed, true)};
}

/// x with its axes in the order of `all`, and an axis of size 1 for each label that it lacks.
Expr spread(const Labelled& x, const Labels& all) {
  return unsqueeze(arranged(x, filtered(all, x.labels, true)), axes_of(filtered(all, x.labels, false), all));
}

Expr sizes_of(const Labelled& x, const Labels& labels) {
  return gather(shape_of(x.value), x.value.ints(axes_of(labels, x.labels)), 0);
}

Expr as_matrices(const Labelled& x, const Labels& batch, const Labels& rows, const Labels& columns) {
  const Expr ordered = arranged(x, batch + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return ordered;
  const auto merged = [&](const Labels& labels) {
    return reshape(reduce_all(Reduce::Kind::Product, sizes_of(x, labels)), {1});
  };
  return reshape(ordered, {sizes_of(x, batch), merged(rows), merged(columns)});
}

/// Repeats x along those of the `shared` labels on which it has size 1 and `other` has not.
Labelled stretched(const Labelled& x, const Labelled& other, const Labels& shared) {
  std::vector<Size> sizes;
  for (const char label : x.labels) sizes.push_back(has(shared, label) ? Size(sizes_of(other, {label})) : Size(1));
  return {expand(x.value, sizes), x.labels};
}

/// Sums over the labels that both have and that are not `needed`.
Labelled contract(const Labelled& a, const Labelled& b, const Labels& needed) {
  const Labels shared = filtered(a.labels, b.labels, true);
  const Labels batch = filtered(shared, needed, true);
  const Labels depth = filtered(shared, needed, false);
  const Labels rows = filtered(a.labels, shared, false);
  const Labels columns = filtered(b.labels, shared, false);
  const Labels all = batch + rows + columns;
  if (depth.empty()) return {spread(a, all) * spread(b, all), all};
  // Axes that are merged into one can no longer be broadcast, or told apart.
  const bool merges = depth.size() > 1;
  const Expr product = matmul(as_matrices(merges ? stretched(a, b, depth) : a, batch, rows, depth),
                              as_matrices(merges ? stretched(b, a, depth) : b, batch, depth, columns));
  if (rows.size() == 1 && columns.size() == 1) return {product, all};
  return {reshape(product, {shape_of(product, 0, -2), sizes_of(a, rows), sizes_of(b, columns)}), all};
}

/// Without an arrow, the output has the ellipsis and then the letters that stand once, in ASCII's order.
Labels implied_output(const Labels& all, Index hidden_axes) {
  Labels once = all;
  std::erase_if(once, [&](char label) { return label < 'A' || std::ranges::count(all, label) > 1; });
  std::sort(once.begin(), once.end());
  return read_term(kEllipsis, hidden_axes) + once;
}

Outputs einsum(NodeReader& node) {
  constexpr int kMostOperands = 64;
  require(node.input_count() >= 1 && node.input_count() <= kMostOperands, "it has {} operands", node.input_count());
  std::string equation(node.text("equation"));
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow);
  require(std::ranges::count(terms, ',') + 1 == node.input_count(), "the equation {} does not fit {} operands",
          quote(equation), node.input_count());

  std::vector<Labelled> operands;
  Labels all;
  Index hidden_axes = 0;
  std::size_t start = 0;
  for (const Expr& x : node.inputs()) {
    const std::string term = terms.substr(start, terms.find(',', start) - start);
    start += term.size() + 1;
    const Index hidden = has(term, '.') ? x.rank() + std::ssize(kEllipsis) - std::ssize(term) : 0;
    hidden_axes = std::max(hidden_axes, hidden);
    const Labels labels = read_term(term, hidden);
    all += labels;
    // Gives the operand the rank that its term says, or fails.
    operands.push_back(without_repeats({transpose(x, Ints::iota(std::ssize(labels))), labels}));
  }
  const Labels output =
      arrow == Labels::npos ? implied_output(all, hidden_axes) : read_term(equation.substr(arrow + 2), hidden_axes);
  require(filtered(output, all, true) == output, "the output of the equation {} has a letter that no operand has",
          quote(equation));

  const auto needed_from = [&](std::size_t first) {
    Labels needed = output;
    for (std::size_t i = first; i < operands.size(); ++i) needed += operands[i].labels;
    return needed;
  };
  Labelled result = summed_down_to(operands[0], needed_from(1));
  for (std::size_t i = 1; i < operands.size(); ++i) {
    const Labels needed = needed_from(i + 1);
    result = contract(result, summed_down_to(operands[i], needed + result.labels), needed);
  }
  return arranged(result, output);
}

}  // namespace

Operators einsum_operators() { return {{"Einsum", {1, kAnyNumber}, einsum, Precision::Float32}}; }

}  // namespace ulna::onnx
