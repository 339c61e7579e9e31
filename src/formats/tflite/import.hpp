#pragma once

#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "graph/model.hpp"
#include "ulna/custom.hpp"

namespace ulna::tflite {

/// Constants share `bytes`. Throws if the file is damaged; a node that cannot be imported becomes an Opaque.
ModelData import(const SharedBytes& bytes, const CustomOperators& custom_operators);

/// The builtin and custom operators that `import` knows, sorted.
std::vector<std::string_view> supported_operators();

}  // namespace ulna::tflite
