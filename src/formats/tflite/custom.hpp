#pragma once

#include "formats/tflite/scope.hpp"

namespace ulna::tflite {

/// Imports a node that one of the caller's operators runs.
Values import_custom(Scope& scope, const schema::Operator& op, const CustomOperator& functions, std::string name,
                     const Values& inputs);

}  // namespace ulna::tflite
