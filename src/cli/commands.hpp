// The subcommands. Each prints its results on standard output, and throws if it fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ulna/ulna.hpp"

namespace ulna::cli {

/// What a picture's bytes become in a float input: (byte / 255 - mean) / deviation. Each holds one value, or one for
/// each of red, green and blue, or none if it is not given.
struct Normalization {
  std::vector<double> mean = {};
  std::vector<double> deviation = {};

  bool operator==(const Normalization&) const = default;
};

struct Arguments {
  std::string model;
  LoadOptions load;
  Options options;
  /// Each is a file, a folder or numbers, alone or after "NAME=".
  std::vector<std::string> inputs;
  Normalization normalization;
  /// In samples a second.
  std::optional<int> rate;
  /// In samples.
  std::optional<int> hop;
  /// Each is OUTPUT=INPUT.
  std::vector<std::string> states;
  std::optional<std::string> output_folder;
  bool png = false;
  std::optional<std::string> labels;
  std::optional<int> top;
  double seconds = 2;
  bool on_device = false;
  bool json = false;
  std::optional<std::string> dot;
  std::optional<std::string> dot_optimized;
  std::optional<std::string> trace;
  std::optional<std::string> html;
  std::vector<std::string> against = {"ref"};
  double tolerance = 0;
  std::optional<std::string> original;
  /// Each is FILE, NAME=FILE or a folder.
  std::vector<std::string> expected;
};

void run(const Arguments& arguments);
void bench(const Arguments& arguments);
void inspect(const Arguments& arguments);
void profile(const Arguments& arguments);
void compare(const Arguments& arguments);
void list_devices(const Arguments& arguments);

}  // namespace ulna::cli
