#pragma once

#include "cli/commands.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

/// Reads the files of -i, in the program's order. An input without a file is left as no tensor.
std::vector<Tensor> read_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes);

/// Throws unless every input has a tensor.
void require_all_inputs(const std::vector<Tensor>& tensors, const Program& program);

/// Fills the inputs that have no tensor with seeded values that most models accept.
void make_up_inputs(std::vector<Tensor>& tensors, const Options& options, const Model& model, const Program& program,
                    Notes& notes);

}  // namespace ulna::cli
