#include "cli/labels.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/os/file.hpp"

namespace ulna::cli {
namespace {

struct NumberedLine {
  std::size_t number = 0;
  /// Whether more than a space sets the number apart.
  bool punctuated = false;
  std::string_view label = {};
};

/// Such as "7 cock", "7:cock", "7,cock" or "7. cock".
std::optional<NumberedLine> split_number(std::string_view line) {
  const auto skip_blanks = [&] { line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size())); };
  skip_blanks();
  NumberedLine numbered;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), numbered.number);
  if (error != std::errc{}) return std::nullopt;
  line.remove_prefix(static_cast<std::size_t>(end - line.data()));
  numbered.punctuated = line.find_first_of(":,;\t") == 0 || line.starts_with(". ");
  if (!numbered.punctuated && !line.starts_with(' ')) return std::nullopt;
  line.remove_prefix(1);
  skip_blanks();
  numbered.label = line;
  return line.empty() ? std::nullopt : std::optional(numbered);
}

/// Nothing unless the lines start with indices. Numbers may be part of the labels, as in "1 star" or "30 km/h", so
/// they must rise from 0 with few gaps, or count from 1 with punctuation.
std::optional<std::vector<std::string>> without_indices(const std::vector<std::string>& lines) {
  std::vector<std::string> labels;
  const auto first = split_number(lines.front());
  if (!first || first->number > (first->punctuated ? 1 : 0)) return std::nullopt;
  for (const std::string& line : lines) {
    const auto numbered = split_number(line);
    if (!numbered || numbered->number < first->number + labels.size() || numbered->number >= 2 * lines.size()) {
      return std::nullopt;
    }
    while (first->number + labels.size() < numbered->number) labels.push_back(fmt::format("class {}", labels.size()));
    labels.emplace_back(numbered->label);
  }
  return labels;
}

}  // namespace

std::vector<std::string> parse_labels(std::span<const std::byte> file, Notes& notes) {
  std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  require(text.find('\0') == std::string_view::npos, "this is not UTF-8 text. Give a file with one label a line");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    lines.emplace_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  require(!lines.empty(), "the file holds no labels");
  const auto labels = without_indices(lines);
  if (labels) notes.add("the number before each label is taken as its index");
  return labels.value_or(lines);
}

std::vector<std::string> read_labels(const std::string& path, Notes& notes) try {
  return parse_labels(os::map_file(path).bytes, notes);
} catch (const Error& error) {
  fail("{}: {}", printable(path), error.what());
}

}  // namespace ulna::cli
