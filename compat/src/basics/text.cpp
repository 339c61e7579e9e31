#include "basics/text.hpp"

#include <algorithm>
#include <cctype>

#include "armnn/utility/StringUtils.hpp"

namespace ulna::compat {
namespace {

/// The length of the printable character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
  const std::size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc0 || first > 0xf4 || length > text.size()) return 0;
  char32_t code = first & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr char32_t kLeast[] = {0, 0, 0xa0, 0x800, 0x10000};
  return code >= kLeast[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    result += text.substr(0, length);
    if (length == 0) result += {'\\', 'x', kDigits[text[0] >> 4 & 15], kDigits[text[0] & 15]};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (c == '\\' || special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

}  // namespace ulna::compat

namespace armnn::stringUtils {

std::vector<std::string> StringTokenizer(const std::string& text, const char* delimiters, bool compress) {
  std::vector<std::string> pieces;
  std::string piece;
  for (const char c : text + '\n') {
    if (c != '\n' && std::string_view(delimiters).find(c) == std::string_view::npos) {
      piece += c;
    } else if (!piece.empty() || (!compress && c != '\n')) {
      pieces.push_back(std::exchange(piece, {}));
    }
  }
  return pieces;
}

std::string& StringStartTrim(std::string& text, const std::string& characters) {
  return text.erase(0, text.find_first_not_of(characters));
}

std::string& StringEndTrim(std::string& text, const std::string& characters) {
  return text.erase(text.find_last_not_of(characters) + 1);
}

std::string& StringTrim(std::string& text, const std::string& characters) {
  return StringEndTrim(StringStartTrim(text, characters), characters);
}

std::string StringTrimCopy(const std::string& text, const std::string& characters) {
  std::string copy = text;
  return StringTrim(copy, characters);
}

std::string StringConcat(const std::vector<std::string>& pieces, const std::string& separator) {
  std::string text;
  for (const std::string& piece : pieces) text.append(piece).append(separator);
  return text;
}

void StringReplaceAll(std::string& text, const std::string& from, const std::string& to) {
  if (from.empty()) return;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

bool StringToBool(const std::string& text, bool throws) {
  std::string word = StringTrimCopy(text);
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (word == "1" || word == "true") return true;
  if (word == "0" || word == "false" || !throws) return false;
  ulna::compat::fail(ulna::compat::quote(text), " is not a truth value. Write true, false, 1 or 0");
}

}  // namespace armnn::stringUtils
