#pragma once

#include "core/bytes.hpp"
#include "graph/model.hpp"

namespace ulna::tflite {

/// Whether the bytes start as a file of this format does. It may still be cut or damaged.
bool looks_like(std::span<const std::byte> bytes);

/// Constants share `file`. Throws if it is damaged; a node that cannot be imported becomes an Opaque.
ModelData import(const SharedBytes& file);

}  // namespace ulna::tflite
