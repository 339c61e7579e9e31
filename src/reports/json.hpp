// The text is ASCII. Bytes of a name that are not UTF-8 become U+FFFD, and a number that is not finite becomes null.
#pragma once

#include "ulna/compare.hpp"
#include "ulna/inspect.hpp"
#include "ulna/profile.hpp"

namespace ulna::reports {

struct Benchmark {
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

std::string to_json(const Benchmark& benchmark);
std::string to_json(const Model& model, const Inspection& inspection);
std::string to_json(const Program& program, const Profile& profile);
std::string to_json(const Comparison& comparison);

/// Chrome's trace format, which Perfetto opens.
std::string to_trace(const Profile& profile);

/// How many nodes each backend has.
std::map<std::string, int> count_by_backend(const std::vector<NodeInfo>& nodes);

}  // namespace ulna::reports
