#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/tflite/file.hpp"

namespace ulna::tflite {

/// A custom operator's options. Absent unless they are a FlexBuffer's map. Only numbers, strings and lists of either
/// are read.
std::optional<Attributes> read_named_options(File& file, const schema::Operator& op);

/// The numbers among them, for the custom operators that Ulna has itself.
class NamedOptions {
 public:
  NamedOptions(File& file, const schema::Operator& op);

  bool has(const std::string& name) const { return numbers_.contains(name); }
  /// These throw if the option is missing. A count is a whole number from 0 to 2^24.
  float real(const std::string& name) const;
  Index count(const std::string& name) const;
  std::vector<Index> counts(const std::string& name) const;

 private:
  const std::vector<double>& numbers(const std::string& name) const;

  std::map<std::string, std::vector<double>> numbers_;
};

}  // namespace ulna::tflite
