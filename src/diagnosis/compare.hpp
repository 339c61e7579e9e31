#pragma once

#include "diagnosis/subject.hpp"
#include "ulna/compare.hpp"

namespace ulna::diagnosis {

/// As the public one, with the backends under test made by `make`.
Comparison compare(const Model& model, const std::vector<Tensor>& inputs, const Options& options,
                   const CompareOptions& how, MakeBackends make);

/// As the public one, for a caller that has compiled the model with those options.
Comparison compare(const Model& model, const Program& program, const std::vector<Tensor>& inputs,
                   const Options& options, const CompareOptions& how);

}  // namespace ulna::diagnosis
