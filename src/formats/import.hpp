#pragma once

#include "core/bytes.hpp"
#include "graph/model.hpp"
#include "ulna/custom.hpp"

namespace ulna {

/// Tells the format from the content. `path` locates external data, and is empty for a model from memory.
/// The bytes are aligned to 8, since FlatBuffers reads numbers where they lie.
ModelData import_model(const SharedBytes& file, const std::string& path, const CustomOperators& custom_operators);

/// A copy that `import_model` can take.
SharedBytes aligned_copy(std::span<const std::byte> bytes);

}  // namespace ulna
