#include "backends/opencl/driver/query.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

namespace ulna::opencl {
namespace {

constexpr std::string_view kAction = "describe the device";

DeviceKind kind_of(cl_device_type type) {
  // A simulator claims every type.
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::Cpu;
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? DeviceKind::Gpu : DeviceKind::Accelerator;
}

void read_report(const Api& api, DeviceReport& device) {
  const auto get = [&]<class T>(T, cl_device_info name) {
    return query<T>(kAction, api.clGetDeviceInfo, device.handle, name);
  };
  const auto number = [&](auto type, cl_device_info name) {
    return static_cast<Index>(std::min<cl_ulong>(get(type, name), std::numeric_limits<Index>::max()));
  };
  const auto text = [&](cl_device_info name) {
    return tidy_text(query_list<char>(kAction, api.clGetDeviceInfo, device.handle, name));
  };
  const auto platform_text = [&](cl_platform_info name) {
    return tidy_text(query_list<char>(kAction, api.clGetPlatformInfo, device.platform, name));
  };

  device.name = text(CL_DEVICE_NAME);
  device.platform = get(cl_platform_id{}, CL_DEVICE_PLATFORM);
  device.platform_name = platform_text(CL_PLATFORM_NAME);
  device.kind = kind_of(get(cl_device_type{}, CL_DEVICE_TYPE));
  device.is_available = get(cl_bool{}, CL_DEVICE_AVAILABLE) != CL_FALSE;
  device.has_compiler = get(cl_bool{}, CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;
  device.shares_memory = get(cl_bool{}, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE;
  device.is_embedded = text(CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE";
  device.is_little_endian = get(cl_bool{}, CL_DEVICE_ENDIAN_LITTLE) != CL_FALSE;
  constexpr cl_device_fp_config kIeee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  device.has_ieee_floats = (get(cl_device_fp_config{}, CL_DEVICE_SINGLE_FP_CONFIG) & kIeee) == kIeee;
  device.language = text(CL_DEVICE_OPENCL_C_VERSION);
  device.versions =
      fmt::format("{}; {}; {}", platform_text(CL_PLATFORM_VERSION), text(CL_DEVICE_VERSION), text(CL_DRIVER_VERSION));
  device.extensions = text(CL_DEVICE_EXTENSIONS);
  device.compute_units = number(cl_uint{}, CL_DEVICE_MAX_COMPUTE_UNITS);
  device.largest_group = number(std::size_t{}, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const auto axes = query_list<std::size_t>(kAction, api.clGetDeviceInfo, device.handle, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  if (!axes.empty()) device.largest_group = static_cast<Index>(std::min<std::size_t>(device.largest_group, axes[0]));
  device.local_memory = number(cl_ulong{}, CL_DEVICE_LOCAL_MEM_SIZE);
  device.largest_allocation = number(cl_ulong{}, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.total_memory = number(cl_ulong{}, CL_DEVICE_GLOBAL_MEM_SIZE);
  device.most_argument_bytes = number(std::size_t{}, CL_DEVICE_MAX_PARAMETER_SIZE);
  device.base_alignment = number(cl_uint{}, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  if (device.has("cl_nv_device_attribute_query")) {
    device.compute_capability = static_cast<int>(10 * get(cl_uint{}, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                                                 get(cl_uint{}, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  }
}

/// One broken driver must not hide the others' devices.
DeviceReport report_of(const Api& api, cl_device_id handle, std::string id) {
  DeviceReport device{.id = std::move(id), .handle = handle};
  try {
    read_report(api, device);
  } catch (const Error& error) {
    device.failure = error.what();
  }
  return device;
}

std::vector<cl_device_id> devices_of(const Api& api, cl_platform_id platform) {
  cl_uint count = 0;
  if (api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_device_id> devices(count);
  if (api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr) != CL_SUCCESS) return {};
  return devices;
}

}  // namespace

std::string tidy_text(const std::vector<char>& text) {
  std::string tidy;
  for (const char letter : text) {
    if (letter == '\0') break;
    if (static_cast<unsigned char>(letter) > ' ' && letter != '\x7f') {
      tidy += letter;
    } else if (!tidy.empty() && tidy.back() != ' ') {
      tidy += ' ';
    }
  }
  if (tidy.ends_with(' ')) tidy.pop_back();
  return tidy;
}

std::vector<DeviceReport> query_devices(const Api& api, cl_context context) {
  // Drivers start up in the first call for their devices, and PoCL tells a second thread meanwhile that it has none.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::vector<cl_device_id> own;
  if (context != nullptr) {
    own =
        query_list<cl_device_id>("list the given context's devices", api.clGetContextInfo, context, CL_CONTEXT_DEVICES);
  }
  std::vector<DeviceReport> reports;
  for (std::size_t p = 0; p < api.platforms.size(); ++p) {
    const std::vector<cl_device_id> devices = devices_of(api, api.platforms[p]);
    for (std::size_t d = 0; d < devices.size(); ++d) {
      if (context != nullptr && std::erase(own, devices[d]) == 0) continue;
      reports.push_back(report_of(api, devices[d], fmt::format("{}.{}", p, d)));
    }
  }
  // What is left are sub-devices, which no platform lists.
  for (std::size_t d = 0; d < own.size(); ++d) reports.push_back(report_of(api, own[d], fmt::format("context.{}", d)));
  return ranked(std::move(reports));
}

}  // namespace ulna::opencl
