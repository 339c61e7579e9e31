#include "backends/opencl/driver/extent.hpp"

#include "backends/opencl/driver/connection.hpp"
#include "backends/opencl/driver/query.hpp"

namespace ulna::opencl {
namespace {

template <class T>
T property(const Driver& driver, cl_mem buffer, cl_mem_info which) {
  return query<T>("use the given cl_mem", connection_of(driver)->api.clGetMemObjectInfo, buffer, which);
}

}  // namespace

Extent extent_of(const Driver& driver, _cl_mem* buffer, Index bytes) {
  Extent extent{.start = property<std::size_t>(driver, buffer, CL_MEM_OFFSET),
                .bytes = static_cast<std::uint64_t>(bytes)};
  auto* parent = property<cl_mem>(driver, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  cl_mem whole = parent != nullptr ? parent : buffer;
  if ((property<cl_mem_flags>(driver, whole, CL_MEM_FLAGS) & CL_MEM_USE_HOST_PTR) != 0) {
    extent.start += reinterpret_cast<std::uintptr_t>(property<void*>(driver, whole, CL_MEM_HOST_PTR));
  } else {
    extent.kind = Extent::Kind::Buffer;
    extent.whole = {reinterpret_cast<std::uintptr_t>(whole)};
  }
  return extent;
}

bool may_kernels_write(const Driver& driver, _cl_mem* buffer) {
  return (property<cl_mem_flags>(driver, buffer, CL_MEM_FLAGS) & CL_MEM_READ_ONLY) == 0;
}

}  // namespace ulna::opencl
