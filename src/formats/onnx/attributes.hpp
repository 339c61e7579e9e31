// Between a file's attributes and those of the public API.
#pragma once

#include "formats/onnx/scope.hpp"
#include "ulna/attribute.hpp"

namespace ulna::onnx {

/// Throws Unsupported for a sub-graph or a type.
Attributes public_attributes(const Scope& scope, const NodeProto& node);

/// The result points into both arguments.
Attribute file_attribute(std::string_view name, const ulna::Attribute& attribute);

}  // namespace ulna::onnx
