#include "backends/opencl/driver/memory.hpp"

#include "backends/opencl/driver/status.hpp"

namespace ulna::opencl {

Memory::Memory(std::shared_ptr<const Connection> connection, Index bytes, cl_mem_flags flags)
    : connection_(std::move(connection)), size_(bytes), is_mappable_((flags & CL_MEM_ALLOC_HOST_PTR) != 0) {
  refuse_if_forked();
  const Connection& c = *connection_;
  require(bytes >= 0 && bytes <= c.facts.largest_allocation,
          "the device is out of memory: {} bytes are needed in one piece, and {} allows {}. {}", bytes,
          quote(c.facts.name), c.facts.largest_allocation, kOutOfMemoryRemedy);
  // Where transfers are staged, pinned memory is the host's.
  const Index counted = is_mappable_ && !c.maps_transfers() ? 0 : bytes;
  if (const Index before = c.allocated.fetch_add(counted); counted > c.device.total_memory - before) {
    c.allocated -= counted;
    fail("the device is out of memory: {} more bytes are needed, and {} of the {} that {} has are in use. {}", bytes,
         before, c.device.total_memory, quote(c.facts.name), kOutOfMemoryRemedy);
  }
  cl_int status = CL_SUCCESS;
  // OpenCL has no empty buffers.
  const Index real_bytes = bytes > 0 ? bytes : kDeviceAlignment;
  buffer_ = own(c.api.clCreateBuffer(context(), CL_MEM_READ_WRITE | flags, real_bytes, nullptr, &status),
                c.api.clReleaseMemObject);
  if (status != CL_SUCCESS) {
    c.allocated -= counted;
    fail_with_status(status, fmt::format("allocate {} bytes", bytes));
  }
  counted_ = counted;
}

Memory::Memory(std::shared_ptr<const Connection> connection, Index bytes, Owned<cl_mem> buffer)
    : connection_(std::move(connection)), size_(bytes), buffer_(std::move(buffer)) {}

Memory::~Memory() { connection_->allocated -= counted_; }

}  // namespace ulna::opencl
