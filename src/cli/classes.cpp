#include "cli/classes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/values.hpp"
#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

/// The number of scores for each item of the batch, or 0 if the output is more than a list of scores for each.
Index class_count(const Tensor& output) {
  const std::vector<Index>& shape = output.shape();
  if (output.size() == 0) return 0;
  if (shape.size() <= 1) return output.size();
  if (shape.size() == 2) return shape[1];
  const Index classes = *std::max_element(shape.begin() + 1, shape.end());
  return classes * shape[0] == output.size() ? classes : 0;
}

bool is_background(const std::string& text) {
  const std::string label = lower_case(text);
  return label.find("background") != std::string::npos || label == "dummy" || label == "???";
}

/// Adds or drops a background label so that there are `classes`. Returns false if that does not do it.
bool adjust_background(std::vector<std::string>& labels, Index classes, Notes& notes) {
  if (classes == std::ssize(labels) + 1 && !is_background(labels.front())) {
    notes.add(
        fmt::format("there are {} classes and {} labels, so class 0 is taken as background", classes, classes - 1));
    labels.insert(labels.begin(), "background");
  } else if (classes > 0 && classes == std::ssize(labels) - 1) {
    const auto extra =
        !is_background(labels.front()) && is_background(labels.back()) ? labels.end() - 1 : labels.begin();
    notes.add(
        fmt::format("there are {} classes and {} labels, so {} is left out", classes, classes + 1, quote(*extra)));
    labels.erase(extra);
  }
  return classes == std::ssize(labels);
}

std::size_t pick_output(const std::vector<Tensor>& outputs, std::vector<std::string>& labels, Notes& notes) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Index classes = class_count(outputs[i]);
    if (labels.empty() ? classes > 1 : classes == std::ssize(labels)) return i;
  }
  std::string shapes;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!labels.empty() && adjust_background(labels, class_count(outputs[i]), notes)) return i;
    shapes += (i == 0 ? "" : ", ") + to_string(Shape(outputs[i].shape()));
  }
  require(!labels.empty(), "no output is a list of scores: their shapes are {}. Leave out --top", shapes);
  fail("there are {}, but no output has a score for each: their shapes are {}. Check that the labels are this model's",
       counted(labels.size(), "label"), shapes);
}

}  // namespace

bool has_scores_for(const Tensor& output, const std::vector<std::string>& labels) {
  const Index classes = class_count(output);
  return classes > 0 && std::abs(classes - std::ssize(labels)) <= 1;
}

std::string describe_top_classes(const std::vector<Tensor>& outputs, const std::vector<TensorInfo>& infos,
                                 std::vector<std::string> labels, int count, Spread spread, Notes& notes) {
  const std::size_t chosen = pick_output(outputs, labels, notes);
  if (outputs.size() > 1) notes.add("the scores are those of output " + quote(infos[chosen].name));
  const std::vector<double> all_scores = real_values(outputs[chosen], infos[chosen]);
  const auto classes = static_cast<std::size_t>(class_count(outputs[chosen]));

  const char* before = spread == Spread::OneLine ? "  " : "";
  const char* after = spread == Spread::OneLine ? "" : "\n";
  std::string text;
  std::vector<std::size_t> order(classes);
  for (std::size_t item = 0; item * classes < all_scores.size(); ++item) {
    if (all_scores.size() > classes) text += fmt::format("{}item {}:{}", before, item, after);
    const double* scores = &all_scores[item * classes];
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
      return scores[a] > scores[b] || (std::isnan(scores[b]) && !std::isnan(scores[a]));
    });
    for (const std::size_t i : std::span(order).first(std::min(classes, static_cast<std::size_t>(count)))) {
      text += fmt::format("{}{:>8.4f}  {}{}", before, scores[i],
                          labels.empty() ? fmt::format("class {}", i) : printable(labels[i]), after);
    }
  }
  return text;
}

}  // namespace ulna::cli
