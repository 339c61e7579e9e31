// All that the rest of the backend sees of OpenCL. Only the files in this folder include its headers.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "backends/accelerator.hpp"
#include "backends/opencl/driver/facts.hpp"
#include "core/digest.hpp"
#include "ulna/opencl_options.hpp"

namespace ulna::opencl {

/// One kernel's source, and its binary once that is built. It lives as long as its Driver.
class KernelProgram;

/// OpenCL C that many programs share, hashed once.
struct SharedSource {
  explicit SharedSource(std::string source)
      : text(std::move(source)), digest(digest_of(std::as_bytes(std::span(text)), Team())) {}
  std::string text;
  Digest digest;
};

/// A buffer, or up to 16 bytes that are passed by value.
struct Argument {
  const DeviceMemory* memory = nullptr;
  std::array<std::byte, 16> bytes = {};
  /// 0 for a buffer.
  int size = 0;
};

/// Work-groups are `group` by 1 by 1 work-items. `groups` counts them, on each axis.
struct Range {
  std::array<Index, 3> groups = {1, 1, 1};
  Index group = 1;
};

class Queue : public DeviceQueue {
 public:
  /// The program is built. After very many launches it calls `finish`.
  virtual void launch(const KernelProgram& program, std::span<const Argument> arguments, const Range& range) = 0;

  /// The two arguments of a kernel that can meet bad data: a `global int*`, and a number above 0 that the kernel then
  /// puts there with atomic_max. The next `finish` throws `message` if it has. Earlier calls get higher numbers.
  virtual std::array<Argument, 2> watch(const std::shared_ptr<const std::string>& message) = 0;
};

/// A context on one device. Thread-safe. Every failure is an Error that says what failed, why, and what to do.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual const DeviceFacts& facts() const = 0;
  virtual std::unique_ptr<Queue> make_queue() const = 0;

  /// As Accelerator's.
  virtual std::shared_ptr<const DeviceMemory> allocate(Index bytes) const = 0;
  virtual std::shared_ptr<const DeviceMemory> allocate_for_transfer(Index bytes) const = 0;
  virtual std::shared_ptr<const DeviceMemory> upload(std::span<const std::byte> bytes) const = 0;

  /// The same object for the same arguments. It is not built yet. `entry` is the kernel's name, and `macros` go first.
  virtual const KernelProgram& program(std::string_view entry, const SharedSource& source,
                                       std::string_view macros) const = 0;
  /// Those that are not built yet come from the cache, or are compiled, side by side.
  virtual void build(std::span<const KernelProgram* const> programs) const = 0;
  virtual bool is_built(const KernelProgram& program) const = 0;
  /// The largest work-group that a built program can run in, which is 0 if it needs too much local memory.
  virtual Index largest_group(const KernelProgram& program) const = 0;

  /// What tuning chose for a key on this device and driver, now or in the cache.
  virtual std::optional<int> tuned(const Digest& key) const = 0;
  virtual void keep_tuned(const Digest& key, int choice) const = 0;
  /// As Backend's.
  virtual std::string cache_problem() const = 0;
};

/// No loader, no platform or no device: the backend is missing, but nothing is wrong with the request.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// `cache` may be empty.
std::shared_ptr<const Driver> open_driver(const Options& options, const std::filesystem::path& cache);

struct ListedDevice {
  std::string id;
  std::string description;
  bool is_usable = true;
};
/// The default first. Throws Unavailable if there is none.
std::vector<ListedDevice> list_devices(const Options& options = {});

}  // namespace ulna::opencl
