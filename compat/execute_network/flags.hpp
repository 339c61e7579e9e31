// The command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ulna::execute_network {

using Words = std::vector<std::string>;

struct Flags {
  std::string model;
  Words backends, other_backends;
  Words input_names, output_names;
  std::vector<std::vector<unsigned>> input_shapes;
  Words input_files, output_files, compared_files;
  /// 0 means one for each group of input files.
  unsigned iterations = 0;
  unsigned pool_size = 0, threads = 0, tuning_level = 0;
  double threshold_ms = 0;
  bool is_quiet = false, quantizes = false, dequantizes = false;
  bool prints_layers = false, writes_layers = false, draws = false, serializes = false;
  bool reuses_buffers = false, imports = false;
  bool infers_shapes = false, expands_dims = false, parses_unsupported = false;
  std::optional<bool> fast_math;
  bool fp16 = false, saves_cache = false;
  std::string cache_file, tuning_file;
  bool profiles = false, details = false, details_only = false;
  /// What was asked for and will not be done.
  Words warnings;
};

/// Empty if the help was printed instead. Throws for wrong usage.
std::optional<Flags> read_flags(int count, const char* const* words);

}  // namespace ulna::execute_network
