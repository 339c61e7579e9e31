// Values between stages: a caller's inputs and outputs, state, and what control flow passes around.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "core/buffer.hpp"
#include "core/tensor_type.hpp"

namespace ulna {

class DeviceMemory;

/// A Runner's memory outside the arena. Blocks come back when their last holder lets go and are used again, so a
/// repeated run allocates nothing. For one thread.
class BlockPool {
  struct Entry {
    Buffer buffer;
    int holders = 0;
    Entry** free_list = nullptr;
    Entry* next_free = nullptr;
  };

 public:
  /// A shared hold on a block. The pool must outlive it.
  class Block {
   public:
    Block() = default;
    Block(const Block& other) : Block(other.entry_) {}
    Block(Block&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
    Block& operator=(Block other) noexcept {
      std::swap(entry_, other.entry_);
      return *this;
    }
    ~Block() {
      if (entry_ != nullptr && --entry_->holders == 0) entry_->next_free = std::exchange(*entry_->free_list, entry_);
    }
    explicit operator bool() const { return entry_ != nullptr; }
    std::byte* data() const { return entry_->buffer.data(); }
    Index capacity() const { return entry_ != nullptr ? entry_->buffer.size() : 0; }

   private:
    friend class BlockPool;
    explicit Block(Entry* entry) : entry_(entry) {
      if (entry_ != nullptr) ++entry_->holders;
    }
    Entry* entry_ = nullptr;
  };

  BlockPool() = default;
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;

  /// Sizes are rounded up to a power of two. The part that is never touched takes no memory.
  Block take(Index bytes);

 private:
  std::deque<Entry> entries_;
  std::array<Entry*, 64> free_lists_{};
};

/// A tensor, a sequence, or nothing. Its contents never change once it is filled, so copies share them.
/// A tensor is on the host, on a device, or both. An empty one is on the host.
struct Box {
  DType dtype = DType::Float32;
  Shape shape = {};
  /// Not null for a tensor on the host. Aligned to its element.
  const std::byte* data = nullptr;
  /// Holds `data`, unless that is borrowed from the caller or from a constant.
  BlockPool::Block block = {};
  /// Not null for a sequence.
  std::shared_ptr<const std::vector<Box>> items = {};
  /// Not null for a tensor on a device, which lies at its start.
  std::shared_ptr<const DeviceMemory> memory = {};
  /// Whether `memory` is the caller's, who may change it after the run.
  bool borrows_memory = false;
  /// Whether `data` lasts as long as the Program.
  bool is_constant = false;

  static Box borrow(const Tensor& tensor);
  /// `memory` is null if the tensor is empty.
  static Box borrow(DType dtype, const Shape& shape, std::shared_ptr<const DeviceMemory> memory);
  static Box of_constant(const Tensor& tensor);
  /// Makes this a tensor in a new block, and returns the bytes to fill.
  std::byte* allocate(BlockPool& pool, DType type, const Shape& dims);
  /// The same tensor in a block of its own.
  Box copy(BlockPool& pool) const;

  bool is_tensor() const { return data != nullptr || memory; }
  bool is_only_on_device() const { return data == nullptr && memory; }
  bool is_nothing() const { return !is_tensor() && !items; }
  Index byte_size() const { return element_count(shape) * width_of(dtype); }
  /// The element of a tensor that has exactly one, or an error that names `what`.
  Index only_int(std::string_view what) const;
};

}  // namespace ulna
