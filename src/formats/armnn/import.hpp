#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "core/bytes.hpp"
#include "graph/model.hpp"
#include "ulna/custom.hpp"

namespace ulna::armnn {

/// Constants share `bytes`. Throws if the file is damaged; a layer that cannot be imported becomes an Opaque.
///
/// A network that was parsed from a TFLite or ONNX file is stored as a wrapper: its only layer besides the Inputs and
/// Outputs is a StandIn named "ulna.model", whose last input is a Constant with that file. For a wrapper, the result is
/// those bytes, at any alignment.
std::variant<ModelData, SharedBytes> import(const SharedBytes& bytes, const CustomOperators& custom_operators);

/// The layers that `import` knows, sorted.
std::vector<std::string_view> supported_layers();

}  // namespace ulna::armnn
