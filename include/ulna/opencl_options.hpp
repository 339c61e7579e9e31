#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

// What a cl_context points to, so that callers need no OpenCL header.
struct _cl_context;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace ulna::opencl {

/// The style of the kernels. Mobile ones stage nothing in local memory, and have small work-groups.
enum class Profile : std::uint8_t { Automatic, Desktop, Mobile };

struct Options {
  /// A Device::id, or a part of a device's or platform's name. Empty means the default.
  std::string device = {};
  /// The OpenCL loader or driver to open. Empty means $ULNA_OPENCL_LIBRARY, or else the usual names.
  std::filesystem::path library = {};
  /// Automatic is Mobile on Mali and Adreno.
  Profile profile = Profile::Automatic;
  /// Times the choices of tiles and work-groups in each shape's first run, unless the cache has the result.
  bool tune = false;
  /// The caller's own cl_context, which the Program retains. `device` then chooses among its devices.
  _cl_context* context = nullptr;
  /// Called as kernels are built, one call at a time, but from any thread. It must not throw.
  std::function<void(int built, int total)> progress = {};
};

}  // namespace ulna::opencl
