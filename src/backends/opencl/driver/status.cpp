#include "backends/opencl/driver/status.hpp"

#include "backends/opencl/driver/loader.hpp"
#include "core/error.hpp"

namespace ulna::opencl {
namespace {

constexpr std::string_view kDriver = "Install or update the device's OpenCL driver";
constexpr std::string_view kOther = "Choose another device, or use the cpu backend";
constexpr std::string_view kReport = "This is a fault in Ulna or in the driver: report it, and use the cpu backend";
constexpr std::string_view kObjects = "Check any context, queue or buffer that was passed in, else use the cpu backend";
constexpr std::string_view kCache = "Delete the cache";
constexpr std::string_view kMobile = "Try the mobile profile, or use the cpu backend";
constexpr std::string_view kSmaller = "Use a smaller batch, or the cpu backend";

struct Meaning {
  int status;
  std::string_view name, cause, remedy;
};

#define ULNA_NAMED(status) status, #status
constexpr Meaning kMeanings[] = {
    {ULNA_NAMED(CL_DEVICE_NOT_FOUND), "there is no such device", kDriver},
    {ULNA_NAMED(CL_DEVICE_NOT_AVAILABLE), "the device is switched off, or another program has it alone", kOther},
    {ULNA_NAMED(CL_COMPILER_NOT_AVAILABLE), "the driver has no compiler", kDriver},
    {ULNA_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE), "the device is out of memory", kOutOfMemoryRemedy},
    {ULNA_NAMED(CL_OUT_OF_RESOURCES), "the device is out of memory or registers, or it stopped a kernel",
     kOutOfMemoryRemedy},
    {ULNA_NAMED(CL_OUT_OF_HOST_MEMORY), "the driver is out of memory on the host", kOutOfMemoryRemedy},
    {ULNA_NAMED(CL_PROFILING_INFO_NOT_AVAILABLE), "the queue records no times", kReport},
    {ULNA_NAMED(CL_MEM_COPY_OVERLAP), "a copy's source and target overlap", kObjects},
    {ULNA_NAMED(CL_IMAGE_FORMAT_MISMATCH), "the images' formats differ", kObjects},
    {ULNA_NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED), "the device lacks the image format", kObjects},
    {ULNA_NAMED(CL_BUILD_PROGRAM_FAILURE), "the driver's compiler refused the source", kReport},
    {ULNA_NAMED(CL_MAP_FAILURE), "the driver has no memory to map the buffer into", kOutOfMemoryRemedy},
    {ULNA_NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET), "a sub-buffer is not aligned as the device needs", kObjects},
    {ULNA_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
     "earlier work in the queue failed, perhaps for lack of memory", kOutOfMemoryRemedy},
    {ULNA_NAMED(CL_COMPILE_PROGRAM_FAILURE), "the driver's compiler refused the source", kReport},
    {ULNA_NAMED(CL_LINKER_NOT_AVAILABLE), "the driver has no linker", kDriver},
    {ULNA_NAMED(CL_LINK_PROGRAM_FAILURE), "the driver's linker refused the program", kReport},
    {ULNA_NAMED(CL_DEVICE_PARTITION_FAILED), "the device cannot be divided", kOther},
    {ULNA_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE), "the driver does not describe arguments", kReport},
    {ULNA_NAMED(CL_INVALID_VALUE), "the driver refused a value", kReport},
    {ULNA_NAMED(CL_INVALID_DEVICE_TYPE), "the driver does not know the type of device", kDriver},
    {ULNA_NAMED(CL_INVALID_PLATFORM), "the platform is not valid", kDriver},
    {ULNA_NAMED(CL_INVALID_DEVICE), "the device is not valid, or is not the context's", kObjects},
    {ULNA_NAMED(CL_INVALID_CONTEXT), "the context is not valid, or the objects are of different contexts", kObjects},
    {ULNA_NAMED(CL_INVALID_QUEUE_PROPERTIES), "the device lacks this kind of queue", kDriver},
    {ULNA_NAMED(CL_INVALID_COMMAND_QUEUE), "the queue is not valid, or the device was reset", kObjects},
    {ULNA_NAMED(CL_INVALID_HOST_PTR), "the driver refused the host's memory", kObjects},
    {ULNA_NAMED(CL_INVALID_MEM_OBJECT), "the buffer is not valid", kObjects},
    {ULNA_NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR), "the image's format is not valid", kObjects},
    {ULNA_NAMED(CL_INVALID_IMAGE_SIZE), "the image is too large", kObjects},
    {ULNA_NAMED(CL_INVALID_SAMPLER), "the sampler is not valid", kReport},
    {ULNA_NAMED(CL_INVALID_BINARY), "the driver refused a kernel's binary", kCache},
    {ULNA_NAMED(CL_INVALID_BUILD_OPTIONS), "the compiler does not take OpenCL C 1.2", kDriver},
    {ULNA_NAMED(CL_INVALID_PROGRAM), "the program is not valid", kReport},
    {ULNA_NAMED(CL_INVALID_PROGRAM_EXECUTABLE), "the program is not built for the device", kReport},
    {ULNA_NAMED(CL_INVALID_KERNEL_NAME), "the program has no kernel of that name", kReport},
    {ULNA_NAMED(CL_INVALID_KERNEL_DEFINITION), "the kernel differs between devices", kReport},
    {ULNA_NAMED(CL_INVALID_KERNEL), "the kernel is not valid", kReport},
    {ULNA_NAMED(CL_INVALID_ARG_INDEX), "the kernel has fewer arguments", kReport},
    {ULNA_NAMED(CL_INVALID_ARG_VALUE), "the kernel does not take an argument's value", kReport},
    {ULNA_NAMED(CL_INVALID_ARG_SIZE), "an argument's size is not the kernel's", kReport},
    {ULNA_NAMED(CL_INVALID_KERNEL_ARGS), "an argument is not set", kReport},
    {ULNA_NAMED(CL_INVALID_WORK_DIMENSION), "the device has too few axes of work-items", kOther},
    {ULNA_NAMED(CL_INVALID_WORK_GROUP_SIZE), "the kernel cannot run in work-groups of this size", kMobile},
    {ULNA_NAMED(CL_INVALID_WORK_ITEM_SIZE), "the work-group is too long for the device", kMobile},
    {ULNA_NAMED(CL_INVALID_GLOBAL_OFFSET), "the work-items' offset is too large", kReport},
    {ULNA_NAMED(CL_INVALID_EVENT_WAIT_LIST), "a list of events is not valid", kReport},
    {ULNA_NAMED(CL_INVALID_EVENT), "an event is not valid", kReport},
    {ULNA_NAMED(CL_INVALID_OPERATION), "the driver, or a buffer's flags, do not allow this", kObjects},
    {ULNA_NAMED(CL_INVALID_GL_OBJECT), "the OpenGL object is not valid", kObjects},
    {ULNA_NAMED(CL_INVALID_BUFFER_SIZE), "the buffer is larger than the device allows", kOutOfMemoryRemedy},
    {ULNA_NAMED(CL_INVALID_MIP_LEVEL), "the texture's level is not valid", kObjects},
    {ULNA_NAMED(CL_INVALID_GLOBAL_WORK_SIZE), "there are more work-items than the device can count", kSmaller},
    {ULNA_NAMED(CL_INVALID_PROPERTY), "the driver does not know a property", kDriver},
    {ULNA_NAMED(CL_INVALID_IMAGE_DESCRIPTOR), "the image's description is not valid", kObjects},
    {ULNA_NAMED(CL_INVALID_COMPILER_OPTIONS), "the compiler refused its options", kDriver},
    {ULNA_NAMED(CL_INVALID_LINKER_OPTIONS), "the linker refused its options", kDriver},
    {ULNA_NAMED(CL_INVALID_DEVICE_PARTITION_COUNT), "the device cannot be divided so", kOther},
    {ULNA_NAMED(CL_PLATFORM_NOT_FOUND_KHR), "the loader finds no driver", kDriver},
};
#undef ULNA_NAMED

}  // namespace

std::string explain_status(int status) {
  for (const Meaning& meaning : kMeanings) {
    if (meaning.status == status) return fmt::format("{} ({}). {}", meaning.cause, meaning.name, meaning.remedy);
  }
  return fmt::format("the driver gave error {}, which is not one of OpenCL 1.2's. {}", status, kReport);
}

void fail_with_status(int status, std::string_view action) {
  fail("OpenCL cannot {}: {}", action, explain_status(status));
}

}  // namespace ulna::opencl
