#pragma once

#include "diagnosis/subject.hpp"
#include "ulna/compare.hpp"

namespace ulna::diagnosis {

/// As the public one, with the backends under test made by `make`.
Comparison compare(const Model& model, const std::vector<Tensor>& inputs, const Options& options,
                   const CompareOptions& how, MakeBackends make);

}  // namespace ulna::diagnosis
