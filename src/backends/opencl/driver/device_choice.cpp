#include "backends/opencl/driver/device_choice.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "backends/opencl/driver/driver.hpp"

namespace ulna::opencl {
namespace {

/// In any case of letters.
bool mentions(std::string_view text, std::string_view part) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return !std::ranges::search(text, part, {}, lower, lower).empty();
}

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return mentions(text, part); });
}

bool is_pocl(const DeviceReport& device) { return mentions(device.platform_name, "Portable Computing Language"); }

enum class Tier : std::uint8_t { VendorGpu, LayeredGpu, Accelerator, Cpu, Pocl, Unusable };

Tier tier_of(const DeviceReport& device) {
  if (!why_unusable(device).empty()) return Tier::Unusable;
  if (is_pocl(device)) return Tier::Pocl;
  if (device.kind == DeviceKind::Cpu) return Tier::Cpu;
  if (device.kind == DeviceKind::Accelerator) return Tier::Accelerator;
  const bool is_layered = mentions_any(device.platform_name, {"rusticl", "Clover", "OpenCLOn12", "clvk"});
  return is_layered ? Tier::LayeredGpu : Tier::VendorGpu;
}

bool is_mobile_gpu(const DeviceReport& device) {
  // Mesa calls an Adreno 630 "FD630".
  const bool is_freedreno = mentions(device.platform_name, "rusticl") && device.name.starts_with("FD");
  return is_freedreno || mentions_any(device.name, {"Mali", "Immortalis", "Adreno"});
}

bool looks_like_id(std::string_view text) {
  return std::ranges::count(text, '.') == 1 && text.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool fits(const DeviceReport& device, std::string_view wanted) {
  if (wanted.empty() || device.id == wanted) return true;
  if (looks_like_id(wanted)) return false;
  return mentions(device.name, wanted) || mentions(device.platform_name, wanted) ||
         (is_pocl(device) && wanted.size() == 4 && mentions(wanted, "pocl"));
}

std::string list(std::span<const DeviceReport> devices) {
  std::string text;
  for (const DeviceReport& device : devices) {
    text += fmt::format("{}{} is {}", text.empty() ? "" : "; ", device.id, describe(device));
    if (const std::string reason = why_unusable(device); !reason.empty()) text += ", but " + reason;
  }
  return text;
}

}  // namespace

bool DeviceReport::has(std::string_view extension) const {
  return fmt::format(" {} ", extensions).find(fmt::format(" {} ", extension)) != std::string::npos;
}

std::string why_unusable(const DeviceReport& device) {
  if (!device.failure.empty()) return device.failure;
  if (!device.is_available) return "it is not available";
  if (!device.has_compiler) return "its driver has no compiler";
  int major = 0, minor = 0;
  if (std::sscanf(device.language.c_str(), "OpenCL C %3d.%3d", &major, &minor) != 2 ||
      std::pair(major, minor) < std::pair(1, 2)) {
    return fmt::format("it has {}, and OpenCL C 1.2 is needed", quote(device.language));
  }
  if (device.is_embedded && !device.has("cles_khr_int64")) return "it has no 64-bit integers";
  if (!device.is_little_endian) return "it is big-endian";
  if (!device.has_ieee_floats) return "its floats have no infinity, or do not round to the nearest";
  return {};
}

std::vector<DeviceReport> ranked(std::vector<DeviceReport> devices) {
  std::ranges::stable_sort(devices, {}, [](const DeviceReport& device) {
    return std::tuple(tier_of(device), device.kind, device.shares_memory);
  });
  return devices;
}

const DeviceReport& choose_device(std::span<const DeviceReport> ranked, std::string_view wanted) {
  if (ranked.empty()) {
    throw Unavailable(
        "no OpenCL platform has a device. Check that this user may open the GPU (the groups \"render\" and \"video\"), "
        "or install pocl-opencl-icd to run on the CPU");
  }
  const auto found = std::ranges::find_if(ranked, [&](const DeviceReport& device) { return fits(device, wanted); });
  require(found != ranked.end(), "no OpenCL device matches {}. Give the id or a part of the name of one of these: {}",
          quote(wanted), list(ranked));
  const std::string reason = why_unusable(*found);
  if (reason.empty()) return *found;
  if (wanted.empty()) {
    throw Unavailable(fmt::format("no OpenCL device can be used: {}. Update the driver", list(ranked)));
  }
  fail("the OpenCL device {} cannot be used: {}. Choose another: {}", quote(found->name), reason, list(ranked));
}

std::string describe(const DeviceReport& device) {
  constexpr std::string_view kKinds[] = {"GPU", "accelerator", "CPU"};
  return fmt::format("{} ({}, {} MiB, {})", device.name, kKinds[static_cast<int>(device.kind)],
                     device.total_memory >> 20, device.platform_name);
}

DeviceFacts facts_of(const DeviceReport& device, Profile profile) {
  DeviceFacts facts;
  facts.name = device.name;
  facts.compute_units = std::max<Index>(device.compute_units, 1);
  facts.largest_group = std::max<Index>(device.largest_group, 1);
  facts.local_memory = device.local_memory;
  facts.largest_allocation = std::min(device.largest_allocation, device.total_memory);
  facts.most_argument_bytes = device.most_argument_bytes;
  facts.is_gpu = device.kind == DeviceKind::Gpu;
  facts.is_mobile = profile == Profile::Automatic ? is_mobile_gpu(device) : profile == Profile::Mobile;
  facts.has_doubles = device.has("cl_khr_fp64");
  facts.ptx = mentions(device.platform_name, "NVIDIA") ? device.compute_capability : 0;
  return facts;
}

}  // namespace ulna::opencl
