// Which device to use, and what to make of it. Nothing here calls OpenCL.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/driver/facts.hpp"
#include "ulna/opencl_options.hpp"

struct _cl_device_id;    // NOLINT(bugprone-reserved-identifier)
struct _cl_platform_id;  // NOLINT(bugprone-reserved-identifier)

namespace ulna::opencl {

enum class DeviceKind : std::uint8_t { Gpu, Accelerator, Cpu };

/// What a driver says of one device.
struct DeviceReport {
  /// "platform.device", each counted from 0.
  std::string id = {};
  std::string name = {};
  std::string platform_name = {};
  DeviceKind kind = DeviceKind::Gpu;
  bool shares_memory = false;
  bool is_available = true;
  bool has_compiler = true;
  bool is_embedded = false;
  bool is_little_endian = true;
  /// Whether floats round to the nearest, and have infinities and NaN. An embedded device need not do either.
  bool has_ieee_floats = true;
  /// Such as "OpenCL C 1.2 PoCL".
  std::string language = "OpenCL C 1.2";
  /// The platform's, the device's and the driver's.
  std::string versions = {};
  std::string extensions = {};
  /// Why the rest could not be read, or empty.
  std::string failure = {};
  Index compute_units = 1;
  Index largest_group = 1;
  /// In bytes.
  Index local_memory = 0;
  Index largest_allocation = 0;
  Index total_memory = 0;
  Index most_argument_bytes = 0;
  Index base_alignment = 1;
  /// Times 10. Only with cl_nv_device_attribute_query.
  int compute_capability = 0;
  _cl_platform_id* platform = nullptr;
  _cl_device_id* handle = nullptr;

  bool has(std::string_view extension) const;
};

/// Empty if Ulna can use it.
std::string why_unusable(const DeviceReport& device);

/// The best first: GPUs on their vendors' drivers (discrete, then integrated), GPUs on Mesa's or on a layer over
/// another API, accelerators, CPUs, PoCL, and last those that cannot be used.
std::vector<DeviceReport> ranked(std::vector<DeviceReport> devices);

/// The first usable one that fits `wanted`, which is as Options::device.
const DeviceReport& choose_device(std::span<const DeviceReport> ranked, std::string_view wanted);

/// One line, without the id.
std::string describe(const DeviceReport& device);

DeviceFacts facts_of(const DeviceReport& device, Profile profile);

}  // namespace ulna::opencl
