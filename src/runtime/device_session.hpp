#pragma once

#include <array>
#include <memory>
#include <vector>

#include "backends/accelerator.hpp"
#include "runtime/box.hpp"

namespace ulna {

/// A Runner's queue and memory on a device, and the moving of boxes to and from it. For one thread.
class DeviceSession {
 public:
  enum class Use : std::uint8_t { Resident, Transfer };

  DeviceSession(const Accelerator& accelerator, std::unique_ptr<DeviceQueue> queue)
      : accelerator_(accelerator), queue_(std::move(queue)) {}

  const Accelerator& accelerator() const { return accelerator_; }
  /// For putting work in, which the next `finish` then waits for.
  DeviceQueue& queue() {
    is_busy_ = true;
    return *queue_;
  }
  /// Does nothing if the queue has had no work since the last time.
  void finish();
  void use_threads(const Team* team) { queue_->use_threads(team); }

  /// A block that is used again once its last holder lets go. The queue works in order, so that needs no wait.
  std::shared_ptr<const DeviceMemory> take(Index bytes, Use use);
  /// The allocations of a plan's arena, and kernels' scratch memory. They grow, and keep no contents when they do.
  const DeviceMemory* arena(std::size_t index, Index bytes);
  const DeviceMemory* scratch(Index bytes) { return reserve(scratch_, bytes); }
  /// Gives back all that no box holds.
  void release_memory();

  /// Makes sure that a tensor, which is not empty, is on the device.
  void send(Box& box);
  /// A tensor that is only on the device is on the host too once `finish` has returned.
  void fetch(Box& box, BlockPool& pool);
  /// The same tensor in a block of its own, given one that is on the device.
  Box copy(const Box& box);

 private:
  using Memory = std::shared_ptr<const DeviceMemory>;
  /// Allocates `roomy` bytes, or if the device is short of memory, `least`.
  Memory allocate(Index least, Index roomy, Use use);
  const DeviceMemory* reserve(Memory& memory, Index bytes);
  void release_free_blocks();

  const Accelerator& accelerator_;
  std::unique_ptr<DeviceQueue> queue_;
  bool is_busy_ = false;
  /// By use. A block is free if nothing else holds it.
  std::array<std::vector<Memory>, 2> blocks_;
  std::vector<Memory> arenas_;
  Memory scratch_;
};

/// Fails if `what`, of so many bytes, is too large for one of the device's allocations.
void require_allocatable(const Accelerator& accelerator, Index bytes, std::string_view what);

}  // namespace ulna
