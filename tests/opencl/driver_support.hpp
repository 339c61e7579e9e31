// For tests of the driver by itself, with kernels of their own.
#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "backends/opencl/driver/interop.hpp"
#include "backends/opencl/driver/lowered_limits.hpp"
#include "core/os/library.hpp"
#include "opencl/mock/mock.hpp"
#include "opencl/support.hpp"

namespace ulna::test {

using testing::HasSubstr;
using Numbers = std::vector<std::int32_t>;

/// Adds `amount` to each number, and reports a negative one.
inline constexpr const char* kAddSource = R"(
kernel void add(global const int* x, global int* y, int amount, global int* fault, int number) {
  const int i = get_global_id(0);
  const int value = x != 0 ? x[i] : 0;
  if (value < 0) atomic_max(fault, number);
  y[i] = value + amount;
})";

inline Numbers counting(Index count, int first = 0) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline opencl::Argument by_value(std::int32_t number) {
  opencl::Argument argument{.size = sizeof(number)};
  std::memcpy(argument.bytes.data(), &number, sizeof(number));
  return argument;
}

inline const opencl::KernelProgram& built(const opencl::Driver& driver, std::string_view entry = "add",
                                          std::string source = kAddSource) {
  const opencl::KernelProgram* program = &driver.program(entry, opencl::SharedSource(std::move(source)), "");
  driver.build({&program, 1});
  return *program;
}

/// Over all of y.
inline void add(const opencl::Driver& driver, opencl::Queue& queue, const DeviceMemory* x, const DeviceMemory& y,
                int amount, const std::string& fault = "negative") {
  const auto watch = queue.watch(std::make_shared<const std::string>(fault));
  const opencl::Argument arguments[] = {{x}, {&y}, by_value(amount), watch[0], watch[1]};
  queue.launch(built(driver), arguments, {{y.size() / 16, 1, 1}, 4});
}

inline Numbers contents(DeviceQueue& queue, const DeviceMemory& memory) {
  Numbers numbers(memory.size() / 4);
  queue.download({&memory}, std::as_writable_bytes(std::span(numbers)));
  queue.finish();
  return numbers;
}

/// Uploads, runs a kernel and downloads.
inline bool works(const opencl::Driver& driver, opencl::Queue& queue) {
  const Numbers x = counting(8);
  const auto memory = driver.allocate_for_transfer(32);
  queue.upload(std::as_bytes(std::span(x)), {memory.get()});
  add(driver, queue, memory.get(), *memory, 3);
  return contents(queue, *memory) == counting(8, 3);
}

/// The fixture of tests that open the device through the mock library.
class OpenClDriver : public OpenCl {
 protected:
  void SetUp() override {
    OpenCl::SetUp();
    if (!IsSkipped()) mock = {.real = real = &opencl::load_api({})};
  }
  void TearDown() override { mock = {.real = real}; }

  static std::shared_ptr<const opencl::Driver> open(opencl::Options options = {},
                                                    const std::filesystem::path& cache = {}) {
    options.library = ULNA_MOCK_OPENCL;
    return opencl::open_driver(options, cache);
  }

  /// Devices give this text for a property.
  void pretend(cl_device_info property, const std::string& text) {
    mock.clGetDeviceInfo = [=, this](cl_device_id device, cl_device_info name, size_t room, void* to, size_t* size) {
      if (name != property) return real->clGetDeviceInfo(device, name, room, to, size);
      if (size != nullptr) *size = text.size() + 1;
      if (to != nullptr) std::memcpy(to, text.c_str(), std::min(room, text.size() + 1));
      return CL_SUCCESS;
    };
  }

  Mock& mock = *static_cast<Mock*>(os::Library::open(ULNA_MOCK_OPENCL).symbol("ulna_mock"));
  const opencl::Api* real = nullptr;
};

/// Counts the calls of one of the mock's functions.
#define ULNA_COUNT_CALLS(name, counter) \
  mock.name = [&](auto... arguments) {  \
    ++(counter);                        \
    return real->name(arguments...);    \
  }

}  // namespace ulna::test
