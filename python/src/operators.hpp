#pragma once

#include "interpreter.hpp"
#include "ulna/custom.hpp"

namespace ulna::python {

/// From a dict of names and pairs of `run` and `infer`, as _operators.py makes them. The functions are borrowed: the
/// Python objects that use them keep them alive, where the garbage collector sees it.
CustomOperators operators_from(const nb::dict& operators);

}  // namespace ulna::python
