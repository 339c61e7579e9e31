#pragma once

#include <cstdint>
#include <span>

namespace ulna::fuzz {

/// Takes a file through load, compile and run, on `ref` and on the backends in ULNA_FUZZ_BACKEND (by default `cpu`).
/// Options and inputs follow from the bytes. An Error is the right answer to a bad file; anything else escapes.
void exercise(std::span<const std::uint8_t> file);

}  // namespace ulna::fuzz
