// OpenCL 1.2's functions, from a library that is opened at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <filesystem>
#include <memory>
#include <type_traits>
#include <vector>

#define ULNA_OPENCL_FUNCTIONS(X)              \
  X(clBuildProgram)                           \
  X(clCreateBuffer)                           \
  X(clCreateCommandQueue)                     \
  X(clCreateContext)                          \
  X(clCreateKernel)                           \
  X(clCreateProgramWithBinary)                \
  X(clCreateProgramWithSource)                \
  X(clEnqueueCopyBuffer)                      \
  X(clEnqueueMapBuffer)                       \
  X(clEnqueueNDRangeKernel)                   \
  X(clEnqueueReadBuffer)                      \
  X(clEnqueueUnmapMemObject)                  \
  X(clEnqueueWriteBuffer)                     \
  X(clFinish)                                 \
  X(clFlush)                                  \
  X(clGetCommandQueueInfo)                    \
  X(clGetContextInfo)                         \
  X(clGetDeviceIDs)                           \
  X(clGetDeviceInfo)                          \
  X(clGetEventProfilingInfo)                  \
  X(clGetExtensionFunctionAddressForPlatform) \
  X(clGetKernelInfo)                          \
  X(clGetKernelWorkGroupInfo)                 \
  X(clGetMemObjectInfo)                       \
  X(clGetPlatformIDs)                         \
  X(clGetPlatformInfo)                        \
  X(clGetProgramBuildInfo)                    \
  X(clGetProgramInfo)                         \
  X(clReleaseCommandQueue)                    \
  X(clReleaseContext)                         \
  X(clReleaseEvent)                           \
  X(clReleaseKernel)                          \
  X(clReleaseMemObject)                       \
  X(clReleaseProgram)                         \
  X(clRetainCommandQueue)                     \
  X(clRetainContext)                          \
  X(clRetainMemObject)                        \
  X(clSetKernelArg)                           \
  X(clSetMemObjectDestructorCallback)         \
  X(clWaitForEvents)

namespace ulna::opencl {

struct Api {
#define ULNA_DECLARE(name) decltype(&::name) name = nullptr;
  ULNA_OPENCL_FUNCTIONS(ULNA_DECLARE)
#undef ULNA_DECLARE
  /// Never empty.
  std::vector<cl_platform_id> platforms;
};

/// Opens `library`, else $ULNA_OPENCL_LIBRARY, else the first of the usual ones that has a platform. The result lives
/// for ever. A library that the user named and that cannot be used is a plain Error.
const Api& load_api(const std::filesystem::path& library);

/// Whether this process was forked from one that had opened OpenCL. A driver's threads and locks do not survive that.
bool is_forked();
void refuse_if_forked();

template <class Handle>
struct Release {
  cl_int(CL_API_CALL* release)(Handle) = nullptr;
  void operator()(Handle handle) const {
    if (!is_forked()) release(handle);
  }
};

/// One reference to an OpenCL object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle>>;

template <class Handle>
Owned<Handle> own(Handle handle, cl_int(CL_API_CALL* release)(Handle)) {
  return Owned<Handle>(handle, {release});
}

}  // namespace ulna::opencl
