// What a backend turns nodes into.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/thread_pool.hpp"
#include "graph/graph.hpp"

namespace ulna {

/// Where a plan keeps a value.
struct Location {
  /// A constant's address. Otherwise the value lies at `offset` from one of the run's bases.
  const void* fixed = nullptr;
  int base = 0;
  Index offset = 0;
  /// Elements from one row to the next, a row being the last axis.
  Index row_stride = 0;
};

/// All that a step needs of one run.
class Frame {
 public:
  struct Scratch {
    std::byte* shared;
    std::byte* threads;
    Index bytes_per_thread;
  };
  Frame(std::span<const Location> locations, std::span<std::byte* const> bases, Scratch scratch, const Team& team)
      : locations_(locations), bases_(bases), scratch_(scratch), team_(team) {}

  /// Null for kNoValue.
  template <class T = std::byte>
  const T* read(ValueId id) const {
    if (id == kNoValue) return nullptr;
    return locations_[id].fixed != nullptr ? static_cast<const T*>(locations_[id].fixed) : write<T>(id);
  }
  template <class T = std::byte>
  T* write(ValueId id) const {
    return reinterpret_cast<T*>(bases_[locations_[id].base] + locations_[id].offset);
  }
  Index row_stride(ValueId id) const { return id == kNoValue ? 0 : locations_[id].row_stride; }

  /// Aligned to kAlignment, and lost when the step ends.
  std::byte* shared_scratch() const { return scratch_.shared; }
  std::byte* thread_scratch(int thread) const { return scratch_.threads + thread * scratch_.bytes_per_thread; }
  const Team& team() const { return team_; }

 private:
  std::span<const Location> locations_;
  std::span<std::byte* const> bases_;
  Scratch scratch_;
  const Team& team_;
};

/// Immutable, so any number of runs share it. It holds values' ids, never their addresses.
class StepKernel {
 public:
  StepKernel() = default;
  StepKernel(const StepKernel&) = delete;
  StepKernel& operator=(const StepKernel&) = delete;
  virtual ~StepKernel() = default;
  virtual void run(const Frame& frame) const = 0;
};

/// Makes a StepKernel of anything that can be called with a Frame.
template <class F>
std::unique_ptr<const StepKernel> make_kernel(F function) {
  class Adapter final : public StepKernel {
   public:
    explicit Adapter(F&& f) : function_(std::move(f)) {}
    void run(const Frame& frame) const override { function_(frame); }

   private:
    F function_;
  };
  return std::make_unique<const Adapter>(std::move(function));
}

class DeviceFrame;

/// What a step of a device's stage has in place of a StepKernel. It puts its work in the frame's queue.
class DeviceKernel {
 public:
  DeviceKernel() = default;
  DeviceKernel(const DeviceKernel&) = delete;
  DeviceKernel& operator=(const DeviceKernel&) = delete;
  virtual ~DeviceKernel() = default;
  virtual void enqueue(const DeviceFrame& frame) const = 0;
};

/// How a step touches a value. By default the value is dense and aligned to its element.
struct Access {
  /// kNoValue is passed over.
  ValueId value = kNoValue;
  /// The step honours Frame::row_stride, so the value can be some of the channels of a wider tensor.
  bool strided = false;
  /// For a read: the step's first write may take this value's place.
  bool in_place = false;
  /// For a read: a misaligned constant need not be copied.
  bool any_alignment = false;
};

struct Step {
  /// The kernel's name, for profiles.
  std::string_view name;
  /// The nodes that it computes. It runs in the place of the last of them.
  std::vector<NodeId> nodes;
  std::vector<Access> reads;
  std::vector<Access> writes;
  Index shared_scratch = 0;
  Index thread_scratch = 0;
  std::unique_ptr<const StepKernel> kernel = {};
  std::unique_ptr<const DeviceKernel> device_kernel = {};
};

}  // namespace ulna
