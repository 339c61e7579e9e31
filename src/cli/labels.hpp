// Label files: UTF-8 text with one label a line.
#pragma once

#include "cli/text.hpp"

namespace ulna::cli {

/// Where every line starts with its index, that is taken off, and an index that no line has is named "class N".
std::vector<std::string> parse_labels(std::span<const std::byte> file, Notes& notes);

std::vector<std::string> read_labels(const std::string& path, Notes& notes);

}  // namespace ulna::cli
