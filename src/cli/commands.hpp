// The subcommands. Each prints its results on standard output, and throws if it fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ulna/ulna.hpp"

namespace ulna::cli {

/// What a picture's bytes become in a float input: (byte / 255 - mean) / deviation. Each holds one value, or one for
/// each of red, green and blue.
struct Normalization {
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};

  bool operator==(const Normalization&) const = default;
};

struct Arguments {
  std::string model;
  Options options;
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  Normalization normalization;
  std::optional<std::string> output_folder;
  std::optional<std::string> labels;
  std::optional<int> top;
  double seconds = 2;
  bool on_device = false;
  bool json = false;
  std::optional<std::string> dot;
};

void run(const Arguments& arguments);
void bench(const Arguments& arguments);
void inspect(const Arguments& arguments);
void list_devices(const Arguments& arguments);

}  // namespace ulna::cli
