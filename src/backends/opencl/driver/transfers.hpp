// Moves bytes between the host and a device, for one queue.
#pragma once

#include <vector>

#include "backends/opencl/driver/memory.hpp"

namespace ulna::opencl {

/// Where the device shares memory, buffers for transfer are mapped. Elsewhere bytes go through pinned blocks: the
/// driver reaches those by DMA, so no call waits for the device.
class Transfers {
 public:
  Transfers(std::shared_ptr<const Connection> connection, cl_command_queue queue);
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  /// As DeviceQueue's. The bytes are not empty, and lie inside the memory.
  void upload(std::span<const std::byte> from, const Memory& to, Index offset);
  void download(const Memory& from, Index offset, std::span<std::byte> to);

  void use_threads(const Team* team) { team_ = team; }

  /// Comes before work that may write to a buffer, since a download may still have that mapped.
  void before_writing() {
    if (has_mappings_) [[unlikely]] {
      wait();
    }
  }
  /// Waits for all the queue's work, and completes the downloads.
  void wait();
  /// Waits too, but forgets the downloads.
  void abandon() noexcept;

 private:
  struct Block {
    std::unique_ptr<Memory> memory;
    std::byte* start;
  };
  struct Download {
    std::byte* from;
    std::span<std::byte> to;
    /// Lets it be copied while later ones are still on their way. May be null.
    Owned<cl_event> arrived = {};
    /// What `from` is a mapping of, or null for a pinned block.
    Owned<cl_mem> mapped = {};
  };

  std::byte* map(const Memory& memory, Index offset, Index bytes, cl_map_flags flags, cl_bool blocks) const;
  void copy(std::byte* to, const std::byte* from, Index bytes) const;
  Index chunk_for(Index bytes) const;
  bool add_block();
  /// Pinned bytes that are the caller's until the next wait.
  std::byte* stage(Index bytes);
  cl_int release_downloads() noexcept;

  std::shared_ptr<const Connection> connection_;
  const Api& api_;
  cl_command_queue queue_;
  const Team* team_ = nullptr;
  Index block_size_;
  std::vector<Block> blocks_;
  /// The first byte that is free, as if the blocks lay end to end.
  Index staged_ = 0;
  std::vector<Download> downloads_;
  bool has_mappings_ = false;
};

}  // namespace ulna::opencl
