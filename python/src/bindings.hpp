// The parts of the module ulna._core. The package's own classes wrap them, and check their arguments first.
#pragma once

#include "interpreter.hpp"

namespace ulna::python {

/// Model, Program, and what makes and describes them.
void bind_models(nb::module_& module);

/// The bases of Python's Program and Runner.
void bind_running(nb::module_& module);

/// What ulna.profile and ulna.compare need.
void bind_diagnoses(nb::module_& module);

/// What ulna.litert and ulna.onnxruntime need to know of a file.
void bind_descriptions(nb::module_& module);

}  // namespace ulna::python
