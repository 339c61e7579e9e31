#pragma once

#include <string>
#include <vector>

#include "armnn/Exceptions.hpp"

namespace armnn {
namespace stringUtils {

/// Cuts at line ends and at each of `delimiters`. Empty pieces are dropped, or with `compress` false only a line's
/// last.
std::vector<std::string> StringTokenizer(const std::string& text, const char* delimiters, bool compress = true);

std::string& StringStartTrim(std::string& text, const std::string& characters = " \t\n\v\f\r");
std::string& StringEndTrim(std::string& text, const std::string& characters = " \t\n\v\f\r");
std::string& StringTrim(std::string& text, const std::string& characters = " \t\n\v\f\r");
std::string StringTrimCopy(const std::string& text, const std::string& characters = " \t\n\v\f\r");

/// The separator follows the last piece too.
std::string StringConcat(const std::vector<std::string>& pieces, const std::string& separator = "");
void StringReplaceAll(std::string& text, const std::string& from, const std::string& to);

/// Takes 1, 0, true and false, in any case of letters. Anything else throws InvalidArgumentException, or is false.
bool StringToBool(const std::string& text, bool throws = true);

}  // namespace stringUtils
}  // namespace armnn
