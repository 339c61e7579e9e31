#include "backends/opencl/driver/queue.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "backends/opencl/driver/programs.hpp"
#include "backends/opencl/driver/query.hpp"
#include "backends/opencl/driver/status.hpp"

namespace ulna::opencl {
namespace {

constexpr cl_int kFirstFault = std::numeric_limits<cl_int>::max();

}  // namespace

CommandQueue::CommandQueue(std::shared_ptr<const Connection> connection, Owned<cl_command_queue> handle)
    : connection_(std::move(connection)),
      api_(connection_->api),
      handle_(std::move(handle)),
      transfers_(connection_, handle_.get()) {}

template <class Work>
void CommandQueue::guarded(const Work& work) {
  refuse_if_forked();
  try {
    work();
  } catch (...) {
    transfers_.abandon();
    is_fault_clear_ = false;
    start_afresh();
    throw;
  }
}

void CommandQueue::start_afresh() {
  watched_.clear();
  kept_.clear();
  unfinished_ = unflushed_ = 0;
  flush_at_ = kFirstFlush;
}

cl_mem CommandQueue::handle_of(const DeviceMemory& memory) const {
  require(as_memory(memory).context() == connection_->context.get(),
          "a buffer belongs to another OpenCL context. Compile the Programs that share it with the same context");
  return as_memory(memory).handle();
}

const Memory& CommandQueue::checked(const DevicePlace& place, Index bytes) const {
  require(place.memory != nullptr, "a copy of {} bytes has no buffer on the device", bytes);
  handle_of(*place.memory);
  const Index size = place.memory->size();
  require(place.offset >= 0 && bytes >= 0 && bytes <= size - place.offset,
          "{} bytes at offset {} do not fit a buffer of {} bytes on the device", bytes, place.offset, size);
  return as_memory(*place.memory);
}

void CommandQueue::upload(std::span<const std::byte> from, DevicePlace to) {
  if (from.empty()) return;
  guarded([&] { transfers_.upload(from, checked(to, std::ssize(from)), to.offset); });
}

void CommandQueue::download(DevicePlace from, std::span<std::byte> to) {
  if (to.empty()) return;
  guarded([&] { transfers_.download(checked(from, std::ssize(to)), from.offset, to); });
}

void CommandQueue::copy(DevicePlace from, DevicePlace to, Index bytes) {
  if (bytes == 0) return;
  guarded([&] {
    cl_mem source = checked(from, bytes).handle(), target = checked(to, bytes).handle();
    if (source == target && from.offset == to.offset) return;
    transfers_.before_writing();
    check(api_.clEnqueueCopyBuffer(handle(), source, target, from.offset, to.offset, bytes, 0, nullptr, nullptr),
          "copy on the device");
  });
}

void CommandQueue::touch(const DeviceMemory& memory, cl_map_flags flags) {
  if (memory.size() == 0) return;
  guarded([&] {
    cl_mem buffer = handle_of(memory);
    cl_int status = CL_SUCCESS;
    void* start =
        api_.clEnqueueMapBuffer(handle(), buffer, CL_FALSE, flags, 0, memory.size(), 0, nullptr, nullptr, &status);
    check(status, "map imported memory");
    check(api_.clEnqueueUnmapMemObject(handle(), buffer, start, 0, nullptr, nullptr), "unmap imported memory");
  });
}

void CommandQueue::finish() {
  guarded([&] {
    fault_read_ = 0;
    if (!watched_.empty()) transfers_.download(*fault_, 0, std::as_writable_bytes(std::span(&fault_read_, 1)));
    transfers_.wait();
    if (fault_read_ != 0) {
      const Index index = Index{kFirstFault} - fault_read_;
      require(index < std::ssize(watched_), "a kernel reported the unknown fault {}", fault_read_);
      throw Error(*watched_[index]);
    }
    start_afresh();
  });
}

double CommandQueue::time(FunctionRef<void()> launches) {
  finish();
  if (!timed_handle_) timed_handle_ = connection_->make_queue(CL_QUEUE_PROFILING_ENABLE);
  std::vector<Owned<cl_event>> events;
  // Tuning may time a kernel inside a step that is being timed.
  const auto stop = [&, outer = timed_] {
    timed_ = outer;
    return api_.clFinish(timed_handle_.get());
  };
  try {
    timed_ = &events;
    launches();
  } catch (...) {
    stop();
    throw;
  }
  constexpr std::string_view kAction = "time a kernel";
  check(stop(), kAction);
  cl_ulong nanoseconds = 0;
  for (const Owned<cl_event>& event : events) {
    nanoseconds += query<cl_ulong>(kAction, api_.clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END) -
                   query<cl_ulong>(kAction, api_.clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
  }
  return 1e-9 * static_cast<double>(nanoseconds);
}

std::array<Argument, 2> CommandQueue::watch(const std::shared_ptr<const std::string>& message) {
  if (!is_fault_clear_) {
    guarded([&] {
      static constexpr cl_int kNoFault = 0;
      if (!fault_) fault_ = std::make_unique<Memory>(connection_, sizeof(cl_int), 0);
      transfers_.upload(std::as_bytes(std::span(&kNoFault, 1)), *fault_, 0);
      is_fault_clear_ = true;
    });
  }
  const cl_int number = kFirstFault - static_cast<cl_int>(watched_.size());
  watched_.push_back(message);
  Argument value{.size = sizeof(number)};
  std::memcpy(value.bytes.data(), &number, sizeof(number));
  return {Argument{.memory = fault_.get()}, value};
}

CommandQueue::Kernel& CommandQueue::kernel_for(const KernelProgram& program) {
  require(program.connection == connection_.get(), "a kernel is launched on another Program's queue");
  if (program.index >= kernels_.size()) kernels_.resize(program.index + 1);
  Kernel& kernel = kernels_[program.index];
  if (!kernel.handle) [[unlikely]] {
    const KernelProgram::Built& built = program.require_built();
    require(built.largest_group > 0, "the kernel {} needs more local memory than the device's {} bytes. {}",
            quote(program.entry), connection_->facts.local_memory, "Try the mobile profile, or use the cpu backend");
    kernel.values.resize(built.arguments);
    kernel.handle = program.make_kernel(built.handle.get());
  }
  return kernel;
}

void CommandQueue::set_arguments(const KernelProgram& program, Kernel& kernel,
                                 std::span<const Argument> arguments) const {
  if (arguments.size() != kernel.values.size()) [[unlikely]] {
    fail("the kernel {} takes {} arguments, but is given {}", quote(program.entry), kernel.values.size(),
         arguments.size());
  }
  for (cl_uint i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    Argument& held = kernel.values[i];
    cl_int status = CL_SUCCESS;
    if (argument.size == 0) {
      // A new buffer can have the handle of one that was released, so an equal handle proves nothing.
      cl_mem buffer = argument.memory != nullptr ? handle_of(*argument.memory) : nullptr;
      status = api_.clSetKernelArg(kernel.handle.get(), i, sizeof(cl_mem), &buffer);
    } else if (argument.size != held.size || argument.bytes != held.bytes) {
      status = api_.clSetKernelArg(kernel.handle.get(), i, argument.size, argument.bytes.data());
    }
    if (status != CL_SUCCESS) [[unlikely]] {
      held.size = 0;
      fail_with_status(status, fmt::format("set argument {} of the kernel {}", i, quote(program.entry)));
    }
    held = argument;
  }
}

void CommandQueue::launch(const KernelProgram& program, std::span<const Argument> arguments, const Range& range) {
  const auto [x, y, z] = range.groups;
  if (x == 0 || y == 0 || z == 0) return;
  guarded([&] {
    Kernel& kernel = kernel_for(program);
    set_arguments(program, kernel, arguments);
    transfers_.before_writing();
    const auto size = [](Index n) { return static_cast<std::size_t>(n); };
    const std::size_t local[] = {size(range.group), 1, 1};
    const std::size_t global[] = {size(x * range.group), size(y), size(z)};
    cl_event event = nullptr;
    // Copies stay in the ordinary queue, and must keep their order with timed launches.
    if (timed_ != nullptr) check(api_.clFinish(handle()), "wait for a copy");
    const cl_int status =
        range.group > connection_->facts.largest_group
            ? CL_INVALID_WORK_GROUP_SIZE
            : api_.clEnqueueNDRangeKernel(timed_ ? timed_handle_.get() : handle(), kernel.handle.get(), 3, nullptr,
                                          global, local, 0, nullptr, timed_ ? &event : nullptr);
    if (event != nullptr) timed_->push_back(own(event, api_.clReleaseEvent));
    if (status != CL_SUCCESS) [[unlikely]] {
      fail_with_status(status, fmt::format("run the kernel {} in {} x {} x {} groups of {}", quote(program.entry), x, y,
                                           z, range.group));
    }
    if (timed_ != nullptr) check(api_.clFinish(timed_handle_.get()), "wait for a timed kernel");
    if (++unflushed_ == flush_at_) {
      check(api_.clFlush(handle()), "start the device's work");
      unflushed_ = 0;
      flush_at_ = std::min(2 * flush_at_, kRarestFlush);
    }
  });
  if (++unfinished_ == kMostUnfinished) finish();
}

}  // namespace ulna::opencl
