#pragma once

#include <initializer_list>
#include <string>

#include "core/bytes.hpp"

namespace ulna::os {

/// Maps a regular file. The message of an error leaves the path for the caller to add.
SharedBytes map_file(const std::string& path);

/// Takes the pages that hold these bytes out of the process's resident memory, if `map_file` mapped them. They come
/// back when they are next read. Any other memory is left alone.
void release_mapped_pages(std::span<const std::byte> bytes);

/// Writes the parts one after another. The file appears whole or not at all. The message of an error has the path.
void write_file(const std::string& path, std::initializer_list<std::span<const std::byte>> parts);

}  // namespace ulna::os
