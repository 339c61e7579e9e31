// What the command says on a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ulna/ulna.hpp"

namespace ulna::cli {

/// Remarks for standard error. They are held back until the work is done, so that a failure prints one message.
class Notes {
 public:
  /// Leaves out a note that it has already.
  void add(std::string note);
  void print() const;

 private:
  std::vector<std::string> notes_;
};

/// Escapes control characters and invalid UTF-8 as `quote` does, but leaves quotes and backslashes alone.
std::string printable(std::string_view text);

/// Prints "ulna: MESSAGE" on standard error. The message may have several lines.
void print_message(std::string_view message);

/// Throws if standard output did not take all that was printed.
void flush_output();

/// Of ASCII letters alone.
std::string lower_case(std::string text);

/// Such as "1 node" or "3 nodes".
std::string counted(std::size_t count, std::string_view noun);

/// Whether the file leaves the size to the caller. A TFLite input's first dimension may always change, but the size
/// that it has is the one meant.
bool is_open(const Dimension& dimension, bool first);

/// Such as "[batch, 3, ?, ?]".
std::string describe_shape(const TensorInfo& info);

/// Such as "scale 0.5, zero point 128". Empty unless the tensor is quantised.
std::string describe_quantization(const TensorInfo& info);

/// Such as `"ids", "mask"`.
std::string list_names(const std::vector<TensorInfo>& tensors);

}  // namespace ulna::cli
