#pragma once

#include "cli/text.hpp"

namespace ulna::cli {

/// The outputs that --state feeds back to inputs.
class States {
 public:
  States(const std::vector<std::string>& words, const Program& program);

  bool empty() const { return output_for_input_.empty(); }
  bool has_output(std::size_t output) const;

  /// For an input that gets something new in each run, which `what` names.
  void require_no_state(std::size_t input, std::string_view what) const;

  /// Gives zeros to the state inputs that have no tensor.
  void start(std::vector<Tensor>& inputs, Notes& notes) const;

  void carry(const std::vector<Tensor>& outputs, std::vector<Tensor>& inputs) const;

 private:
  Program program_;
  std::map<std::size_t, std::size_t> output_for_input_;
};

}  // namespace ulna::cli
