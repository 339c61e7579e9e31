// Which input each word of -i is for.
#pragma once

#include "cli/text.hpp"

namespace ulna::cli {

struct Source {
  /// A path, or typed numbers.
  std::string text;
  /// The array's file inside a .npz file. Empty for any other source.
  std::string entry = {};
};

bool exists(const std::string& path);

/// The tensor that NAME=FILE names, or nothing for a plain FILE. Both a name and a path may hold "=", so the reading
/// under which the file exists wins, and then the longest name. `role` is "input" or "output", for the message.
std::optional<std::size_t> named_tensor(std::string_view flag, const std::string& word,
                                        const std::vector<TensorInfo>& tensors, std::string_view role);

/// A place for each input. NAME=... comes first, then the arrays of a .npz file that have an input's name. Unnamed
/// words, with a .npz file's arr_0, arr_1, ... in its place, fill the other inputs in order.
std::vector<std::optional<Source>> assign_sources(const std::vector<std::string>& words,
                                                  const std::vector<TensorInfo>& inputs, Notes& notes);

}  // namespace ulna::cli
