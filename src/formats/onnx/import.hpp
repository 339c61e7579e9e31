#pragma once

#include "core/bytes.hpp"
#include "formats/onnx/proto.hpp"
#include "graph/model.hpp"
#include "ulna/custom.hpp"

namespace ulna::onnx {

/// Constants share `file`. Throws if it is damaged; a node that cannot be imported becomes an Opaque.
/// `path` locates external data, and is empty for a model that came from memory.
ModelData import(const SharedBytes& file, const std::string& path, const CustomOperators& custom_operators);

/// The same in two steps, for a caller that describes the file, or changes its inputs in between.
ModelProto parse(const SharedBytes& file);
ModelData import(const ModelProto& proto, const SharedBytes& file, const std::string& path,
                 const CustomOperators& custom_operators);

/// The operators that `import` knows, sorted. Outside the default domain a name is such as "com.microsoft.Attention".
std::vector<std::string> supported_operators();

}  // namespace ulna::onnx
