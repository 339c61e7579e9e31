// What the runtime needs of a backend that has memory of its own. A stage lies wholly on the host or on the device.
#pragma once

#include <memory>
#include <span>

#include "backends/shaped_graph.hpp"
#include "backends/step.hpp"

namespace ulna {

/// Every tensor that a device's kernel touches starts at a multiple of so many bytes, and so does each of its rows if
/// it is some of the channels of a wider tensor.
inline constexpr Index kDeviceAlignment = 16;

/// One allocation on a device. Work that is already in a queue keeps it alive.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  virtual ~DeviceMemory() = default;
  virtual Index size() const = 0;
};

struct DevicePlace {
  const DeviceMemory* memory = nullptr;
  /// In bytes.
  Index offset = 0;
  /// As Location's.
  Index row_stride = 0;
};

/// A Runner's own line of work on the device, done in order. For one thread.
class DeviceQueue {
 public:
  DeviceQueue() = default;
  DeviceQueue(const DeviceQueue&) = delete;
  DeviceQueue& operator=(const DeviceQueue&) = delete;
  virtual ~DeviceQueue() = default;

  /// `from` is free again when it returns.
  virtual void upload(std::span<const std::byte> from, DevicePlace to) = 0;
  /// `to` is filled once `finish` has returned or thrown.
  virtual void download(DevicePlace from, std::span<std::byte> to) = 0;
  virtual void copy(DevicePlace from, DevicePlace to, Index bytes) = 0;
  /// Waits for all the work. Throws what a kernel met, such as an index out of range; the queue stays usable.
  virtual void finish() = 0;
  /// Finishes the work so far, and returns the seconds that the device spends on the kernels that `launches` launches.
  virtual double time(FunctionRef<void()> launches) = 0;
  /// The threads that may copy large transfers from now on, or null.
  virtual void use_threads(const Team* /*team*/) {}
};

/// All that a device's step needs of one run. No location is `fixed`: constants have bases too.
class DeviceFrame {
 public:
  DeviceFrame(std::span<const Location> locations, std::span<const DeviceMemory* const> bases,
              const DeviceMemory* scratch, DeviceQueue& queue)
      : locations_(locations), bases_(bases), scratch_(scratch), queue_(queue) {}

  DevicePlace place(ValueId id) const {
    const Location& location = locations_[id];
    return {bases_[location.base], location.offset, location.row_stride};
  }
  /// At least Step::shared_scratch bytes, lost when the step ends. Null if no step needs any.
  const DeviceMemory* scratch() const { return scratch_; }
  DeviceQueue& queue() const { return queue_; }

 private:
  std::span<const Location> locations_;
  std::span<const DeviceMemory* const> bases_;
  const DeviceMemory* scratch_;
  DeviceQueue& queue_;
};

/// Moves a block of elements between two values: a part of a Concat, Split or Slice.
struct BlockCopy {
  struct Side {
    ValueId value;
    /// These count elements. Strides may be 0 or negative.
    Index offset = 0;
    Ints strides = {};
  };
  NodeId node;
  Shape shape;
  Side from;
  Side to;
  /// The block is the same columns of every row. Then `strides` are not looked at, and the values' row strides are.
  bool in_rows = false;
};

/// Thread-safe. Whatever runs out of the device's memory throws an Error, and leaves all else as it was.
class Accelerator {
 public:
  Accelerator() = default;
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  virtual ~Accelerator() = default;

  virtual std::unique_ptr<DeviceQueue> make_queue() const = 0;
  virtual Index largest_allocation() const = 0;
  /// For tensors that stay on the device.
  virtual std::shared_ptr<const DeviceMemory> allocate(Index bytes) const = 0;
  /// For tensors that go to or come from the host.
  virtual std::shared_ptr<const DeviceMemory> allocate_for_transfer(Index bytes) const = 0;
  /// A copy that every queue can read at once.
  virtual std::shared_ptr<const DeviceMemory> upload(std::span<const std::byte> bytes) const = 0;
  /// The same, but made only once for each address and size. The bytes must live as long as the Program.
  virtual std::shared_ptr<const DeviceMemory> constant(std::span<const std::byte> bytes) const = 0;

  virtual Step lower_copy(const ShapedGraph& shaped, const BlockCopy& copy) const = 0;
  /// Makes a plan's steps ready to run: builds their kernels.
  virtual void prepare(std::span<const Step> steps) const = 0;
  /// How a step that has run was launched, for profiles.
  virtual std::string describe_launches(const Step& /*step*/) const { return {}; }
};

}  // namespace ulna
