// The caller's own buffers, queues and memory, as the driver takes them.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "opencl/driver_support.hpp"

namespace ulna::test {
namespace {

using opencl::Access;

/// A memfd of 1024 numbers that count from 0, and a mapping of it.
class SharedFile {
 public:
  static constexpr Index kBytes = 4096;

  SharedFile() {
    EXPECT_EQ(write(descriptor, counting(kBytes / 4).data(), kBytes), kBytes);
    numbers = {static_cast<int*>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)), kBytes / 4};
  }
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile() {
    munmap(numbers.data(), kBytes);
    close(descriptor);
  }

  /// Twice over, the host writes and the device adds to that.
  void expect_shared_with(const opencl::Driver& driver, const DeviceMemory& memory) const {
    const auto queue = driver.make_queue();
    for (const int first : {10, 500}) {
      std::iota(numbers.begin(), numbers.end(), first);
      opencl::hand_to_device(*queue, memory);
      add(driver, *queue, &memory, memory, 3);
      opencl::hand_to_host(*queue, memory);
      queue->finish();
      EXPECT_TRUE(std::ranges::equal(numbers, counting(kBytes / 4, first + 3)));
    }
  }

  const int descriptor = memfd_create("numbers", MFD_CLOEXEC);
  std::span<int> numbers;
};

TEST_F(OpenClDriver, RetainsTheCallersContextQueueAndBuffer) {
  auto owner = open();
  const auto driver = open({.context = opencl::native_context(*owner)});
  EXPECT_EQ(opencl::native_context(*driver), opencl::native_context(*owner));
  const Numbers x = counting(8);
  const auto queue = opencl::wrap_queue(*driver, opencl::native_queue(*owner->make_queue()));
  const auto memory =
      opencl::wrap_memory(*driver, opencl::native_memory(*owner->upload(std::as_bytes(std::span(x)))), 16);
  owner.reset();
  add(*driver, *queue, memory.get(), *memory, 2);
  EXPECT_EQ(contents(*queue, *memory), counting(8, 2));
}

TEST_F(OpenClDriver, ChecksTheCallersQueueAndBuffer) {
  const auto driver = open(), other = open();
  const auto memory_error = [&](cl_mem buffer, Index bytes, Access access = Access::ReadWrite) {
    return error_of([&] { opencl::wrap_memory(*driver, buffer, bytes, access); });
  };
  const auto read_only =
      opencl::own(real->clCreateBuffer(opencl::native_context(*driver), CL_MEM_READ_ONLY, 32, nullptr, nullptr),
                  real->clReleaseMemObject);
  EXPECT_THAT(memory_error(nullptr, 0), HasSubstr("null"));
  EXPECT_THAT(memory_error(opencl::native_memory(*other->allocate(32)), 32), HasSubstr("another context"));
  EXPECT_THAT(memory_error(read_only.get(), 33, Access::Read), HasSubstr("has 32 bytes, but 33"));
  EXPECT_THAT(memory_error(read_only.get(), 32), HasSubstr("may not write"));
  EXPECT_EQ(memory_error(read_only.get(), 32, Access::Read), "no error");

  const auto queue = driver->make_queue();
  const auto queue_error = [&](cl_command_queue handle) {
    return error_of([&] { opencl::wrap_queue(*driver, handle); });
  };
  EXPECT_THAT(queue_error(nullptr), HasSubstr("null"));
  EXPECT_THAT(queue_error(opencl::native_queue(*other->make_queue())), HasSubstr("another context"));

  const auto answering = [](auto call, cl_uint property, auto answer) {
    return [=](auto handle, cl_uint name, size_t room, void* to, size_t* size) {
      const cl_int status = call(handle, name, room, to, size);
      if (name == property) std::memcpy(to, &answer, room);
      return status;
    };
  };
  mock.clGetMemObjectInfo = answering(real->clGetMemObjectInfo, CL_MEM_TYPE, cl_uint{CL_MEM_OBJECT_IMAGE2D});
  EXPECT_THAT(memory_error(read_only.get(), 32, Access::Read), HasSubstr("image"));
  mock.clGetCommandQueueInfo = answering(real->clGetCommandQueueInfo, CL_QUEUE_DEVICE, cl_device_id{});
  EXPECT_THAT(queue_error(opencl::native_queue(*queue)), HasSubstr("not for"));
  mock.clGetCommandQueueInfo =
      answering(real->clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, cl_ulong{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE});
  EXPECT_THAT(queue_error(opencl::native_queue(*queue)), HasSubstr("out of order"));
}

TEST_F(OpenClDriver, ImportsHostMemoryOrSaysWhyNot) {
  const SharedFile file;
  const std::span<std::byte> bytes = std::as_writable_bytes(file.numbers);
  const auto driver = open();
  if (opencl::import_alignment(*driver) > 0) {
    file.expect_shared_with(*driver, *opencl::import_host_memory(*driver, bytes));
    EXPECT_THAT(error_of([&] { opencl::import_host_memory(*driver, bytes.subspan(4)); }), HasSubstr("Align it"));
  }
  const opencl::LoweredLimits discrete({.may_share_memory = false});
  EXPECT_THAT(error_of([&] { opencl::import_host_memory(*open(), bytes); }), HasSubstr("does not share"));
}

TEST_F(OpenClDriver, ImportsADescriptorByMappingIt) {
  for (const bool may_share_memory : {true, false}) {
    const opencl::LoweredLimits limits({.may_share_memory = may_share_memory});
    const auto driver = open();
    const SharedFile file;
    const int copy = dup(file.descriptor);
    const auto memory = opencl::import_dma_buf(*driver, copy, SharedFile::kBytes);
    close(copy);
    file.expect_shared_with(*driver, *memory);
  }
}

TEST_F(OpenClDriver, ChecksADescriptor) {
  const auto driver = open();
  const SharedFile file;
  const auto message = [&](int descriptor, Index bytes) {
    return error_of([&] { opencl::import_dma_buf(*driver, descriptor, bytes); });
  };
  EXPECT_THAT(message(-1, 16), HasSubstr("cannot use descriptor -1"));
  EXPECT_THAT(message(file.descriptor, 4097), HasSubstr("has 4096 bytes"));
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_THAT(message(ends[0], 16), HasSubstr("neither a dma-buf nor a file"));

  const int read_only = ::open(fmt::format("/proc/self/fd/{}", file.descriptor).c_str(), O_RDONLY);
  EXPECT_THAT(message(read_only, 16), HasSubstr("O_RDWR"));
  const auto queue = driver->make_queue();
  const auto y = driver->allocate(32);
  {
    // The work in the queue outlives the import.
    const auto x = opencl::import_dma_buf(*driver, read_only, 32, Access::Read);
    opencl::hand_to_device(*queue, *x);
    add(*driver, *queue, x.get(), *y, 1);
  }
  EXPECT_EQ(contents(*queue, *y), counting(8, 1));
  for (const int descriptor : {ends[0], ends[1], read_only}) close(descriptor);
}

TEST_F(OpenClDriver, ImportsADescriptorThroughArmsExtension) {
  static std::function<decltype(clImportMemoryARM)> import;
  pretend(CL_DEVICE_EXTENSIONS, "cl_arm_import_memory cl_arm_import_memory_dma_buf");
  mock.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, std::string_view name) {
    decltype(&clImportMemoryARM) forward = [](auto... arguments) { return import(arguments...); };
    return name == "clImportMemoryARM" ? reinterpret_cast<void*>(forward) : nullptr;
  };
  const auto driver = open();
  const SharedFile file;
  cl_mem imported = nullptr;
  // As an older driver does, it knows only the property that gives the type.
  import = [&](cl_context context, cl_mem_flags flags, const cl_import_properties_arm* properties, void* descriptor,
               size_t bytes, cl_int* status) -> cl_mem {
    EXPECT_EQ(properties[0], CL_IMPORT_TYPE_ARM);
    EXPECT_EQ(properties[1], CL_IMPORT_TYPE_DMA_BUF_ARM);
    EXPECT_EQ(*static_cast<int*>(descriptor), file.descriptor);
    *status = CL_INVALID_PROPERTY;
    if (properties[2] != 0) return nullptr;
    return imported = real->clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, file.numbers.data(), status);
  };
  const auto memory = opencl::import_dma_buf(*driver, file.descriptor, 32);
  EXPECT_EQ(opencl::native_memory(*memory), imported);
  EXPECT_EQ(contents(*driver->make_queue(), *memory), counting(8));

  import = [](auto, auto, auto, auto, auto, cl_int* status) {
    *status = CL_INVALID_OPERATION;
    return nullptr;
  };
  file.expect_shared_with(*driver, *opencl::import_dma_buf(*driver, file.descriptor, SharedFile::kBytes));
}

}  // namespace
}  // namespace ulna::test
