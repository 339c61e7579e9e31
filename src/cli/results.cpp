#include "cli/results.hpp"

#include "cli/labels.hpp"
#include "cli/outputs.hpp"
#include "cli/tflite_metadata.hpp"
#include "cli/values.hpp"
#include "cli/zip.hpp"

namespace ulna::cli {
namespace {

constexpr std::size_t kMaxStoredLabelBytes = std::size_t{1} << 24;

}  // namespace

Results::Results(const Arguments& arguments, const Model& model, const Program& program, Notes& notes)
    : arguments_(arguments), infos_(program.outputs()) {
  if (arguments.labels) {
    labels_ = read_labels(*arguments.labels, notes);
  } else {
    read_stored_labels(model, notes);
  }
}

void Results::read_stored_labels(const Model& model, Notes& notes) try {
  Metadata metadata = read_metadata(model, arguments_.options.entry, notes);
  for (std::size_t i = 0; i < infos_.size(); ++i) {
    const TensorMetadata& stored = metadata.outputs[infos_[i].name];
    if (stored.label_file.empty()) continue;
    labels_ = parse_labels(Zip(arguments_.model).read(stored.label_file, kMaxStoredLabelBytes).bytes, notes);
    (stored.holds_indices ? indexed_output_ : scored_output_) = i;
    labels_note_ = fmt::format("the labels of output {} are {}, from the model's metadata", quote(infos_[i].name),
                               quote(stored.label_file));
    return;
  }
} catch (const Error& error) {
  notes.add(fmt::format("the labels in the model's metadata are not used: {}", error.what()));
}

std::string Results::rank(const std::vector<Tensor>& outputs, int default_count, Spread spread, Notes& notes) const {
  const int count = arguments_.top.value_or(default_count);
  if (scored_output_ && has_scores_for(outputs[*scored_output_], labels_)) {
    notes.add(labels_note_);
    return describe_top_classes({outputs[*scored_output_]}, {infos_[*scored_output_]}, labels_, count, spread, notes);
  }
  if (arguments_.labels) return describe_top_classes(outputs, infos_, labels_, count, spread, notes);
  return arguments_.top ? describe_top_classes(outputs, infos_, {}, count, spread, notes) : "";
}

std::string Results::name_indices(const Tensor& output, Notes& notes) const {
  constexpr std::size_t kMostShown = 10;
  notes.add(labels_note_);
  const std::vector<double> indices = real_values(output, infos_[*indexed_output_]);
  std::string text;
  for (const double index : std::span(indices).first(std::min(indices.size(), kMostShown))) {
    if (!text.empty()) text += ", ";
    const bool has_label = index >= 0 && index < static_cast<double>(labels_.size());
    text += has_label ? quote(labels_[static_cast<std::size_t>(index)]) : fmt::format("{:g}", index);
  }
  return indices.size() > kMostShown ? text + ", ..." : text;
}

std::string Results::in_full(const std::vector<Tensor>& outputs, Notes& notes) const {
  constexpr int kDefaultTop = 5;
  if (arguments_.labels || arguments_.top) return rank(outputs, kDefaultTop, Spread::Lines, notes);
  if (arguments_.output_folder) return {};
  std::string text = summarize_outputs(outputs, infos_) + rank(outputs, kDefaultTop, Spread::Lines, notes);
  if (indexed_output_) {
    text += fmt::format("output {} as labels: {}\n", *indexed_output_, name_indices(outputs[*indexed_output_], notes));
  }
  return text;
}

std::string Results::in_a_line(const std::vector<Tensor>& outputs, const States& states, Notes& notes) const {
  std::string text = rank(outputs, 1, Spread::OneLine, notes);
  if (!text.empty()) return text;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (states.has_output(i)) continue;
    text += fmt::format("  {}: {}", printable(infos_[i].name),
                        indexed_output_ == i ? name_indices(outputs[i], notes) : summarize_in_a_line(outputs[i]));
  }
  return text;
}

}  // namespace ulna::cli
