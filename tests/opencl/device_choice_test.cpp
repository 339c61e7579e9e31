// Finding a library and choosing a device. None of this needs OpenCL to be installed.
#include <gmock/gmock.h>

#include "backends/opencl/driver/device_choice.hpp"
#include "backends/opencl/driver/driver.hpp"
#include "backends/opencl/driver/status.hpp"
#include "support/harness.hpp"

namespace ulna::test {
namespace {

using opencl::DeviceKind;
using opencl::DeviceReport;
using testing::HasSubstr;

/// The best first.
std::vector<DeviceReport> machine() {
  return {
      {.id = "4.0", .name = "NVIDIA H100", .platform_name = "NVIDIA CUDA"},
      {.id = "2.0", .name = "Intel(R) UHD Graphics 770", .platform_name = "Intel(R) OpenCL", .shares_memory = true},
      {.id = "1.1", .name = "AMD Radeon RX 6800 (radeonsi)", .platform_name = "rusticl"},
      {.id = "5.0", .name = "AMD Radeon Vega 8", .platform_name = "Clover", .shares_memory = true},
      {.id = "6.0", .name = "Alveo U250", .platform_name = "Xilinx", .kind = DeviceKind::Accelerator},
      {.id = "1.0", .name = "llvmpipe (LLVM 4.0)", .platform_name = "rusticl", .kind = DeviceKind::Cpu},
      {.id = "0.1", .name = "NVIDIA H100", .platform_name = "Portable Computing Language"},
      {.id = "0.0", .name = "pthread", .platform_name = "Portable Computing Language", .kind = DeviceKind::Cpu},
      {.id = "3.0", .name = "Old", .platform_name = "Vendor", .language = "OpenCL C 1.1 "},
  };
}

TEST(OpenClChoice, RanksVendorsGpusFirstAndPoclLast) {
  const std::vector<DeviceReport> want = machine();
  for (int seed = 0; seed < 20; ++seed) {
    std::vector<DeviceReport> devices;
    for (const Index i : Random(seed).permutation(static_cast<int>(want.size()))) devices.push_back(want[i]);
    EXPECT_TRUE(std::ranges::equal(opencl::ranked(devices), want, {}, &DeviceReport::id, &DeviceReport::id)) << seed;
  }
}

TEST(OpenClChoice, TakesAnIdOrAPartOfAName) {
  const std::vector<DeviceReport> devices = machine();
  const std::pair<const char*, const char*> cases[] = {{"", "4.0"},        {"0.0", "0.0"},  {"h100", "4.0"},
                                                       {"RUSTICL", "1.1"}, {"pocl", "0.1"}, {"6800", "1.1"}};
  for (const auto& [wanted, id] : cases) EXPECT_EQ(opencl::choose_device(devices, wanted).id, id) << wanted;
  for (const char* wanted : {"Mali", "9.9", "3.0"}) {
    try {
      ADD_FAILURE() << wanted << " gave " << opencl::choose_device(devices, wanted).id;
    } catch (const Error& error) {
      EXPECT_EQ(dynamic_cast<const opencl::Unavailable*>(&error), nullptr) << wanted;
      EXPECT_THAT(error.what(), HasSubstr("2.0 is Intel(R) UHD Graphics 770"));
    }
  }
}

TEST(OpenClChoice, PassesOverADeviceWithTheReason) {
  const std::pair<DeviceReport, const char*> cases[] = {
      {{.is_available = false}, "not available"},
      {{.has_compiler = false}, "no compiler"},
      {{.language = "OpenCL C 1.1 Mesa"}, "OpenCL C 1.2 is needed"},
      {{.language = ""}, "OpenCL C 1.2 is needed"},
      {{.is_embedded = true, .extensions = "cl_khr_fp16"}, "64-bit integers"},
      {{.is_little_endian = false}, "big-endian"},
      {{.has_ieee_floats = false}, "no infinity"},
  };
  for (const auto& [device, reason] : cases) {
    const std::vector devices = {device};
    EXPECT_THROW(opencl::choose_device(devices, ""), opencl::Unavailable) << reason;
    EXPECT_THAT(error_of([&] { opencl::choose_device(devices, ""); }), HasSubstr(reason));
  }
  EXPECT_EQ(opencl::why_unusable({.language = "OpenCL C 2.0 Adreno(TM) 640"}), "");
  EXPECT_THROW(opencl::choose_device({}, ""), opencl::Unavailable);
}

TEST(OpenClChoice, FactsFollowTheDevice) {
  using enum opencl::Profile;
  for (const char* name : {"Mali-G610 r0p0", "QUALCOMM Adreno(TM)", "Immortalis-G715"}) {
    EXPECT_TRUE(opencl::facts_of({.name = name}, Automatic).is_mobile) << name;
    EXPECT_FALSE(opencl::facts_of({.name = name}, Desktop).is_mobile) << name;
  }
  DeviceReport device = {.name = "NVIDIA H100",
                         .platform_name = "NVIDIA CUDA",
                         .extensions = "cl_khr_fp16_not cl_khr_fp64",
                         .compute_capability = 90};
  const opencl::DeviceFacts facts = opencl::facts_of(device, Automatic);
  EXPECT_TRUE(facts.has_doubles && facts.is_gpu && !facts.is_mobile);
  EXPECT_EQ(facts.ptx, 90);
  EXPECT_TRUE(opencl::facts_of(device, Mobile).is_mobile);
  device.platform_name = "Portable Computing Language";
  EXPECT_EQ(opencl::facts_of(device, Automatic).ptx, 0);
}

TEST(OpenClLoader, ReportsAUsersLibraryThatFails) {
  const auto message = [](const char* library) {
    return error_of([&] { opencl::list_devices({.library = library}); });
  };
  EXPECT_THAT(message("/no/such/libmali.so"), HasSubstr("cannot use \"/no/such/libmali.so\""));
  EXPECT_THAT(message("libm.so.6"), HasSubstr("it has no clBuildProgram"));

  const char* before = std::getenv("ULNA_OPENCL_LIBRARY");
  const std::string kept = before != nullptr ? before : "";
  setenv("ULNA_OPENCL_LIBRARY", "/no/such/variable.so", 1);
  EXPECT_THAT(message(""), HasSubstr("variable.so"));
  EXPECT_THAT(message("/no/such/option.so"), HasSubstr("option.so"));
  setenv("ULNA_OPENCL_LIBRARY", kept.c_str(), 1);
}

TEST(OpenClStatus, NamesEveryCode) {
  for (int status = -68; status < 0; ++status) {
    const bool is_defined = status <= -30 || status >= -19;
    EXPECT_THAT(opencl::explain_status(status), HasSubstr(is_defined ? " (CL_" : std::to_string(status)));
  }
}

}  // namespace
}  // namespace ulna::test
