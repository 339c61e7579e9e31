#include "runtime/device_session.hpp"

#include <bit>

namespace ulna {
namespace {

bool is_free(const std::shared_ptr<const DeviceMemory>& block) { return block.use_count() == 1; }

struct CountedMemory {
  MemoryCharge charge;
  std::shared_ptr<const DeviceMemory> memory;
};

}  // namespace

void require_allocatable(const Accelerator& accelerator, Index bytes, std::string_view what) {
  require(bytes <= accelerator.largest_allocation(),
          "{} takes {} bytes, but the device allocates at most {} at a time. Use smaller inputs, or the backend cpu",
          what, bytes, accelerator.largest_allocation());
}

void DeviceSession::finish() {
  if (std::exchange(is_busy_, false)) queue_->finish();
}

DeviceSession::Memory DeviceSession::allocate(Index least, Index roomy, Use use) {
  require_allocatable(accelerator_, least, "a tensor");
  const auto attempt = [&](Index bytes) {
    // The default limit is the host's memory, which says nothing of a device's.
    const auto counted = std::make_shared<CountedMemory>();
    if (current_limits().memory_bytes > 0) counted->charge = MemoryCharge(bytes);
    counted->memory = use == Use::Transfer ? accelerator_.allocate_for_transfer(bytes) : accelerator_.allocate(bytes);
    return Memory(counted, counted->memory.get());
  };
  try {
    return attempt(std::min(roomy, accelerator_.largest_allocation()));
  } catch (const Error&) {
    release_free_blocks();
  }
  // Work in the queue keeps what was just released alive.
  finish();
  return attempt(least);
}

DeviceSession::Memory DeviceSession::take(Index bytes, Use use) {
  const auto roomy = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::max(bytes, kAlignment))));
  std::vector<Memory>& blocks = blocks_[static_cast<std::size_t>(use)];
  for (const Memory& block : blocks) {
    if (is_free(block) && block->size() >= bytes && block->size() < 2 * roomy) return block;
  }
  Memory block = allocate(bytes, roomy, use);
  blocks.push_back(block);
  return block;
}

const DeviceMemory* DeviceSession::reserve(Memory& memory, Index bytes) {
  if (bytes > (memory ? memory->size() : 0)) {
    // What has grown once tends to grow again, as a decoder's does at every token.
    const Index roomy = memory ? bytes + bytes / 4 : bytes;
    memory.reset();
    memory = allocate(bytes, roomy, Use::Resident);
  }
  return memory.get();
}

const DeviceMemory* DeviceSession::arena(std::size_t index, Index bytes) {
  if (index >= arenas_.size()) arenas_.resize(index + 1);
  return reserve(arenas_[index], bytes);
}

void DeviceSession::release_free_blocks() {
  for (std::vector<Memory>& blocks : blocks_) std::erase_if(blocks, is_free);
}

void DeviceSession::release_memory() {
  release_free_blocks();
  arenas_.clear();
  scratch_.reset();
}

void DeviceSession::send(Box& box) {
  if (box.memory) return;
  const std::span<const std::byte> bytes(box.data, box.byte_size());
  if (box.is_constant) {
    box.memory = accelerator_.constant(bytes);
    return;
  }
  Memory block = take(box.byte_size(), Use::Transfer);
  queue().upload(bytes, {block.get()});
  box.memory = std::move(block);
}

void DeviceSession::fetch(Box& box, BlockPool& pool) {
  box.block = pool.take(box.byte_size());
  box.data = box.block.data();
  queue().download({box.memory.get()}, {box.block.data(), static_cast<std::size_t>(box.byte_size())});
}

Box DeviceSession::copy(const Box& box) {
  Box owned{.dtype = box.dtype, .shape = box.shape, .memory = take(box.byte_size(), Use::Resident)};
  queue().copy({box.memory.get()}, {owned.memory.get()}, box.byte_size());
  return owned;
}

}  // namespace ulna
