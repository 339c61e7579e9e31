#pragma once

#include <vector>

#include "backends/opencl/driver/driver.hpp"
#include "backends/opencl/driver/transfers.hpp"

namespace ulna::opencl {

/// Every DeviceQueue of this backend is one. When a call fails, the work so far is waited for and its downloads and
/// faults are forgotten, so that nothing touches the caller's memory later and the next run starts afresh.
class CommandQueue final : public Queue {
 public:
  /// `handle` runs its commands in order.
  CommandQueue(std::shared_ptr<const Connection> connection, Owned<cl_command_queue> handle);

  void upload(std::span<const std::byte> from, DevicePlace to) override;
  void download(DevicePlace from, std::span<std::byte> to) override;
  void copy(DevicePlace from, DevicePlace to, Index bytes) override;
  void finish() override;
  void use_threads(const Team* team) override { transfers_.use_threads(team); }
  void launch(const KernelProgram& program, std::span<const Argument> arguments, const Range& range) override;
  double time(FunctionRef<void()> launches) override;
  std::array<Argument, 2> watch(const std::shared_ptr<const std::string>& message) override;

  cl_command_queue handle() const { return handle_.get(); }
  /// Maps all of a buffer and unmaps it again, which is how OpenCL brings a host's memory and a device's view together.
  void touch(const DeviceMemory& memory, cl_map_flags flags);
  /// Holds on to something until the work so far is over.
  void keep_until_finished(std::shared_ptr<const void> thing) { kept_.push_back(std::move(thing)); }

 private:
  struct Kernel {
    Owned<cl_kernel> handle;
    /// What the kernel holds now. A size of 0 matches no value.
    std::vector<Argument> values;
  };

  /// Drivers may start nothing until a flush. The first comes early, to get the device going, and then they thin out.
  static constexpr int kFirstFlush = 4;
  static constexpr int kRarestFlush = 64;
  /// The host can launch faster than a device runs, and each waiting launch holds memory. So a long loop waits at
  /// times.
  static constexpr int kMostUnfinished = 1 << 14;

  template <class Work>
  void guarded(const Work& work);
  void start_afresh();
  const Memory& checked(const DevicePlace& place, Index bytes) const;
  cl_mem handle_of(const DeviceMemory& memory) const;
  Kernel& kernel_for(const KernelProgram& program);
  void set_arguments(const KernelProgram& program, Kernel& kernel, std::span<const Argument> arguments) const;

  std::shared_ptr<const Connection> connection_;
  const Api& api_;
  Owned<cl_command_queue> handle_;
  /// By KernelProgram::index. Setting a kernel's arguments is not thread-safe, so no other queue has these.
  std::vector<Kernel> kernels_;
  int unfinished_ = 0;
  int unflushed_ = 0;
  int flush_at_ = kFirstFlush;

  /// Launches go there while they are timed, since profiling slows a queue down.
  Owned<cl_command_queue> timed_handle_;
  std::vector<Owned<cl_event>>* timed_ = nullptr;

  std::unique_ptr<Memory> fault_;
  bool is_fault_clear_ = false;
  cl_int fault_read_ = 0;
  std::vector<std::shared_ptr<const std::string>> watched_;
  std::vector<std::shared_ptr<const void>> kept_;
  /// The last, since its destructor waits for the work that uses the others.
  Transfers transfers_;
};

inline CommandQueue& as_queue(DeviceQueue& queue) { return static_cast<CommandQueue&>(queue); }

}  // namespace ulna::opencl
