#include "cli/text.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>

#include "core/error.hpp"

namespace ulna::cli {

void Notes::add(std::string note) {
  if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(std::move(note));
}

void Notes::print() const {
  for (const std::string& note : notes_) print_message("note: " + note);
}

std::string printable(std::string_view text) {
  const std::string quoted = quote(text);
  std::string result;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) ++i;
    result += quoted[i];
  }
  return result;
}

void print_message(std::string_view message) {
  std::string text = "ulna: ";
  for (std::size_t end = 0; (end = message.find('\n')) != std::string_view::npos; message.remove_prefix(end + 1)) {
    text += printable(message.substr(0, end)) + '\n';
  }
  std::fputs((text + printable(message) + '\n').c_str(), stderr);
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail("cannot write to standard output: {}", std::strerror(errno));
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_open(const Dimension& dimension, bool first) { return dimension.size < 0 || (dimension.dynamic && !first); }

std::string describe_shape(const TensorInfo& info) {
  if (!info.shape) return "[...]";
  std::string text;
  for (const Dimension& dimension : *info.shape) {
    const bool first = text.empty();
    if (!first) text += ", ";
    if (!is_open(dimension, first)) {
      text += std::to_string(dimension.size);
    } else {
      text += dimension.name.empty() ? "?" : printable(dimension.name);
    }
  }
  return '[' + text + ']';
}

std::string describe_quantization(const TensorInfo& info) {
  if (info.scales.empty()) return {};
  if (info.scales.size() > 1) return fmt::format("{} scales along axis {}", info.scales.size(), info.quantized_axis);
  return fmt::format("scale {}, zero point {}", info.scales[0], info.zero_points[0]);
}

std::string list_names(const std::vector<TensorInfo>& tensors) {
  std::string text;
  for (const TensorInfo& tensor : tensors) text += (text.empty() ? "" : ", ") + quote(tensor.name);
  return text.empty() ? "none" : text;
}

}  // namespace ulna::cli
