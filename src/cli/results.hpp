#pragma once

#include "cli/classes.hpp"
#include "cli/commands.hpp"
#include "cli/states.hpp"

namespace ulna::cli {

/// Puts the outputs of `ulna run` into words, with the labels of --labels or else of the model's metadata.
class Results {
 public:
  Results(const Arguments& arguments, const Model& model, const Program& program, Notes& notes);

  /// For a single run. Empty if the outputs are only to be saved.
  std::string in_full(const std::vector<Tensor>& outputs, Notes& notes) const;

  /// For one frame or picture of many. It starts with a space, and leaves out the outputs that are states.
  std::string in_a_line(const std::vector<Tensor>& outputs, const States& states, Notes& notes) const;

 private:
  void read_stored_labels(const Model& model, Notes& notes);
  /// Empty if no ranking is asked for and the metadata's labels give none.
  std::string rank(const std::vector<Tensor>& outputs, int default_count, Spread spread, Notes& notes) const;
  std::string name_indices(const Tensor& output, Notes& notes) const;

  const Arguments& arguments_;
  std::vector<TensorInfo> infos_;
  std::vector<std::string> labels_;
  /// Says where they are from, if from the metadata.
  std::string labels_note_;
  /// The output that the metadata has labels for, if it has a score for each, or else if it holds their indices.
  std::optional<std::size_t> scored_output_;
  std::optional<std::size_t> indexed_output_;
};

}  // namespace ulna::cli
