// What `bench` and `inspect` find out, before it becomes text or JSON.
#pragma once

#include <map>
#include <optional>

#include "ulna/ulna.hpp"

namespace ulna::cli {

struct BenchReport {
  double median_ms = 0;
  double min_ms = 0;
  double p99_ms = 0;
  double first_result_ms = 0;
  /// The part of that in which the OpenCL driver started.
  double driver_ms = 0;
  std::size_t runs = 0;
  int threads = 0;
  std::size_t arena_bytes = 0;
  std::string isa;
  /// Empty without OpenCL.
  std::string device;
  bool on_device = false;
  std::vector<NodeInfo> nodes;
};

struct InspectReport {
  std::string format;
  std::vector<std::string> entries;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The size in bytes of each value.
  std::map<std::string, std::size_t> metadata;
  /// The number of nodes for each of the file's operators.
  std::map<std::string, int> operators;
  /// Absent if the model cannot be compiled, and then `error` says why.
  std::optional<std::vector<NodeInfo>> nodes;
  std::string error;
};

std::string to_json(const BenchReport& report);
std::string to_json(const InspectReport& report);

}  // namespace ulna::cli
