#include "cli/text.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "core/error.hpp"
#include "core/os/file.hpp"

namespace ulna::cli {
namespace {

std::string scaled(std::int64_t count, double base, std::span<const char* const> units) {
  auto value = static_cast<double>(count);
  std::size_t unit = 0;
  for (; value >= base && unit + 1 < units.size(); ++unit) value /= base;
  return fmt::format("{:.{}f}{}", value, unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2, units[unit]);
}

}  // namespace

void Notes::add(std::string note) {
  if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(std::move(note));
}

void Notes::print() const {
  for (const std::string& note : notes_) print_message("note: " + note);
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

std::string quote_briefly(std::string_view name) {
  constexpr std::size_t kHead = 48;
  constexpr std::size_t kTail = 20;
  if (name.size() <= kHead + kTail + 3) return quote(name);
  const auto start_of_character = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(name[at]) & 0xc0) == 0x80) --at;
    return at;
  };
  return quote(fmt::format("{}...{}", name.substr(0, start_of_character(kHead)),
                           name.substr(start_of_character(name.size() - kTail))));
}

std::string describe_count(std::int64_t count) { return scaled(count, 1000, std::array{"", " k", " M", " G", " T"}); }

std::string describe_bytes(std::int64_t bytes) {
  return scaled(bytes, 1024, std::array{" B", " KiB", " MiB", " GiB", " TiB"});
}

void write_text(const std::string& path, std::string_view text) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, ignored);
  if (!exists(status) || is_regular_file(status)) {
    os::write_file(path, {std::as_bytes(std::span(text))});
  } else if (!(std::ofstream(path) << text).flush()) {
    fail("cannot write {}: {}", quote(path), std::strerror(errno));
  }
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
