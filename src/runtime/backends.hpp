// The backends that this build has.
#pragma once

#include <chrono>

#include "runtime/placement.hpp"
#include "ulna/ulna.hpp"

namespace ulna {

namespace opencl {
class Driver;
}

struct Backends {
  /// In order of preference, with the fallbacks after the listed ones. At most one has a device.
  std::vector<std::unique_ptr<const Backend>> list;
  /// That of "opencl", if the list has it.
  std::shared_ptr<const opencl::Driver> driver = {};
  /// What it took to load the driver, find the device and make a context.
  std::chrono::steady_clock::duration driver_start = {};
  /// Why a listed backend is not available, and how many of `list` are preferred to it.
  std::string missing = {};
  std::size_t missing_at = 0;

  /// The one with a device, or null.
  const Backend* on_device() const;
  /// As NodeInfo's.
  std::string fallback_reason(const NodePlacement& placement) const;
};

/// Those that `options` allows.
Backends make_backends(const Options& options);

/// As the public one, which looks for OpenCL in the usual places.
std::vector<Device> devices(const opencl::Options& options);

}  // namespace ulna
