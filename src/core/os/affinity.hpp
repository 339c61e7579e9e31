// Which CPUs a thread runs on.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/os/topology.hpp"

namespace ulna::os {

/// The CPUs in this thread's affinity mask. Never empty.
std::vector<int> allowed_cpus();

/// While it lives, this thread runs only on those of `cpus` that the system grants. If it grants none, nothing changes.
/// It does not allocate.
class Confinement {
 public:
  explicit Confinement(std::span<const int> cpus);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

 private:
  std::array<std::uint64_t, kMostCpus / 64> before_{};
  bool changed_ = false;
};

}  // namespace ulna::os
