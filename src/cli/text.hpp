// What the command says on a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/printable.hpp"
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

/// Prints "ulna: MESSAGE" on standard error. The message may have several lines.
void print_message(std::string_view message);

/// Throws if standard output did not take all that was printed.
void flush_output();

/// Of ASCII letters alone.
std::string lower_case(std::string text);

/// Such as "1 node" or "3 nodes".
std::string counted(std::size_t count, std::string_view noun);

/// As `quote`, with the middle of a long name left out.
std::string quote_briefly(std::string_view name);

/// Such as "602" or "3.51 M".
std::string describe_count(std::int64_t count);

/// Such as "96 B" or "13.4 MiB".
std::string describe_bytes(std::int64_t bytes);

/// A plain file appears whole or not at all. A link or a pipe, such as /dev/stdout, is written through.
void write_text(const std::string& path, std::string_view text);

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
