// The caller's own OpenCL objects and memory. Every Driver, DeviceQueue and DeviceMemory here is this backend's.
#pragma once

#include "backends/opencl/driver/driver.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_command_queue;
struct _cl_device_id;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier)

namespace ulna::opencl {

/// These are not retained: each lives as long as its argument.
_cl_context* native_context(const Driver& driver);
_cl_device_id* native_device(const Driver& driver);
_cl_command_queue* native_queue(const DeviceQueue& queue);
_cl_mem* native_memory(const DeviceMemory& memory);

/// What kernels do to the caller's memory.
enum class Access : std::uint8_t { Read, ReadWrite };

/// Retains a buffer or sub-buffer of the driver's context that has at least `bytes`. `size` is the whole buffer's.
std::shared_ptr<const DeviceMemory> wrap_memory(const Driver& driver, _cl_mem* buffer, Index bytes,
                                                Access access = Access::ReadWrite);

/// Retains an in-order queue of the driver's context and device.
std::unique_ptr<Queue> wrap_queue(const Driver& driver, _cl_command_queue* queue);

/// What the address of imported host memory must be a multiple of, or 0 if the device does not share the host's memory.
Index import_alignment(const Driver& driver);

/// Lets kernels use the host's bytes in place, or throws why they cannot. The bytes must outlive the result and the
/// work that uses it.
std::shared_ptr<const DeviceMemory> import_host_memory(const Driver& driver, std::span<std::byte> bytes,
                                                       Access access = Access::ReadWrite);

/// The first `bytes` of a dma-buf or a memfd, whose descriptor may be closed afterwards. It goes through
/// cl_arm_import_memory, else it is mapped. If the device cannot use the mapping in place, the two calls below copy.
std::shared_ptr<const DeviceMemory> import_dma_buf(const Driver& driver, int descriptor, Index bytes,
                                                   Access access = Access::ReadWrite);

/// Whether it is a dma-buf that the device cannot use in place.
bool is_copy_of_import(const DeviceMemory& memory);

/// Comes before a run's first use of imported memory, and shows the device what the host has written. For memory that
/// was not imported, this and `hand_to_host` do nothing.
void hand_to_device(DeviceQueue& queue, const DeviceMemory& memory);
/// Comes after a run's last write to imported memory. The host sees the results once the queue has finished.
void hand_to_host(DeviceQueue& queue, const DeviceMemory& memory);

}  // namespace ulna::opencl
