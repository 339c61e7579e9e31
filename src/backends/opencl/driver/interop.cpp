#include "backends/opencl/driver/interop.hpp"

#include <algorithm>

#include "backends/opencl/driver/query.hpp"
#include "backends/opencl/driver/queue.hpp"
#include "core/os/dma_buf.hpp"

namespace ulna::opencl {
namespace {

using Mapping = std::shared_ptr<const os::MappedDmaBuf>;

/// The host's bytes, as the device sees them.
class ImportedMemory final : public Memory {
 public:
  /// In place. `mapping` may be null.
  ImportedMemory(std::shared_ptr<const Connection> connection, Index bytes, Owned<cl_mem> buffer, Mapping mapping)
      : Memory(std::move(connection), bytes, std::move(buffer)), mapping_(std::move(mapping)) {}
  /// As a copy.
  ImportedMemory(std::shared_ptr<const Connection> connection, Mapping mapping, Access access)
      : Memory(std::move(connection), std::ssize(mapping->bytes()), 0),
        mapping_(std::move(mapping)),
        is_copy_(true),
        copies_back_(access == Access::ReadWrite) {}

  bool is_copy() const { return is_copy_; }

  void hand_to_device(CommandQueue& queue) const {
    begin_access(queue);
    // Any other way to map would let the driver overwrite the host's bytes with its own older ones.
    is_copy_ ? queue.upload(mapping_->bytes(), {this}) : queue.touch(*this, CL_MAP_WRITE_INVALIDATE_REGION);
  }

  void hand_to_host(CommandQueue& queue) const {
    begin_access(queue);
    if (!is_copy_) queue.touch(*this, CL_MAP_READ);
    if (copies_back_) queue.download({this}, mapping_->bytes());
  }

 private:
  /// The access ends when the queue has finished.
  void begin_access(CommandQueue& queue) const {
    if (!mapping_) return;
    mapping_->begin_access();
    queue.keep_until_finished({mapping_.get(), [mapping = mapping_](const void*) { mapping->end_access(); }});
  }

  Mapping mapping_;
  bool is_copy_ = false;
  bool copies_back_ = false;
};

cl_mem_flags flags_for(Access access) { return access == Access::Read ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE; }

Owned<cl_mem> use_host_bytes(const Connection& c, std::span<std::byte> bytes, Access access, cl_int& status) {
  return own(c.api.clCreateBuffer(c.context.get(), flags_for(access) | CL_MEM_USE_HOST_PTR, bytes.size(), bytes.data(),
                                  &status),
             c.api.clReleaseMemObject);
}

/// Null if the driver lacks the extension or refuses the descriptor, as it does a memfd.
Owned<cl_mem> import_through_arm(const Connection& c, int descriptor, Index bytes, Access access) {
  if (!c.device.has("cl_arm_import_memory_dma_buf") && !c.device.has("cl_arm_import_memory")) return {};
  const auto import = reinterpret_cast<decltype(&clImportMemoryARM)>(
      c.api.clGetExtensionFunctionAddressForPlatform(c.device.platform, "clImportMemoryARM"));
  if (import == nullptr) return {};
  // Drivers from before version 1.1 of the extension refuse the second property.
  constexpr cl_import_properties_arm kConsistent[] = {CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM,
                                                      CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM, CL_TRUE, 0};
  constexpr cl_import_properties_arm kPlain[] = {CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
  cl_int status = CL_SUCCESS;
  cl_mem buffer = import(c.context.get(), flags_for(access), kConsistent, &descriptor, bytes, &status);
  if (status == CL_INVALID_PROPERTY)
    buffer = import(c.context.get(), flags_for(access), kPlain, &descriptor, bytes, &status);
  return own(status == CL_SUCCESS ? buffer : nullptr, c.api.clReleaseMemObject);
}

/// Work in a queue can use a buffer after its Memory is gone.
void keep_mapped_for(const Connection& c, cl_mem buffer, const Mapping& mapping) {
  auto kept = std::make_unique<Mapping>(mapping);
  const auto release = [](cl_mem, void* pointer) { delete static_cast<Mapping*>(pointer); };
  check(c.api.clSetMemObjectDestructorCallback(buffer, release, kept.get()), "import a dma-buf");
  std::ignore = kept.release();
}

}  // namespace

_cl_context* native_context(const Driver& driver) { return connection_of(driver)->context.get(); }
_cl_device_id* native_device(const Driver& driver) { return connection_of(driver)->device.handle; }
_cl_command_queue* native_queue(const DeviceQueue& queue) { return static_cast<const CommandQueue&>(queue).handle(); }
_cl_mem* native_memory(const DeviceMemory& memory) { return as_memory(memory).handle(); }

std::shared_ptr<const DeviceMemory> wrap_memory(const Driver& driver, _cl_mem* buffer, Index bytes, Access access) {
  refuse_if_forked();
  require(buffer != nullptr, "the cl_mem is null");
  const auto& connection = connection_of(driver);
  const Api& api = connection->api;
  constexpr std::string_view kAction = "use the given cl_mem";
  require(query<cl_context>(kAction, api.clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) == native_context(driver),
          "the cl_mem belongs to another context. Make it in the Program's, or compile with its context");
  require(query<cl_mem_object_type>(kAction, api.clGetMemObjectInfo, buffer, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER,
          "the cl_mem is an image. Copy it into a buffer");
  const auto size = static_cast<Index>(query<std::size_t>(kAction, api.clGetMemObjectInfo, buffer, CL_MEM_SIZE));
  require(bytes <= size, "the cl_mem has {} bytes, but {} are needed", size, bytes);
  const auto flags = query<cl_mem_flags>(kAction, api.clGetMemObjectInfo, buffer, CL_MEM_FLAGS);
  require((flags & CL_MEM_WRITE_ONLY) == 0, "kernels may not read the cl_mem. Make it with CL_MEM_READ_WRITE");
  require(access == Access::Read || (flags & CL_MEM_READ_ONLY) == 0,
          "kernels may not write to the cl_mem. Make it with CL_MEM_READ_WRITE");
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    const auto* start = query<void*>(kAction, api.clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR);
    require(reinterpret_cast<std::uintptr_t>(start) % kDeviceAlignment == 0,
            "the cl_mem lies in host memory whose address is no multiple of {}. Align that memory", kDeviceAlignment);
  }
  check(api.clRetainMemObject(buffer), kAction);
  return std::make_shared<Memory>(connection, size, own(buffer, api.clReleaseMemObject));
}

std::unique_ptr<Queue> wrap_queue(const Driver& driver, _cl_command_queue* queue) {
  refuse_if_forked();
  require(queue != nullptr, "the cl_command_queue is null");
  const auto& connection = connection_of(driver);
  const auto get = connection->api.clGetCommandQueueInfo;
  constexpr std::string_view kAction = "use the given queue";
  require(query<cl_context>(kAction, get, queue, CL_QUEUE_CONTEXT) == native_context(driver),
          "the queue belongs to another context. Make it in the Program's, or compile with its context");
  require(query<cl_device_id>(kAction, get, queue, CL_QUEUE_DEVICE) == native_device(driver),
          "the queue is not for {}. Make it for that device, or compile for the queue's", quote(driver.facts().name));
  const auto properties = query<cl_command_queue_properties>(kAction, get, queue, CL_QUEUE_PROPERTIES);
  require((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          "the queue runs commands out of order. Make it without CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE");
  check(connection->api.clRetainCommandQueue(queue), kAction);
  return std::make_unique<CommandQueue>(connection, own(queue, connection->api.clReleaseCommandQueue));
}

Index import_alignment(const Driver& driver) {
  const DeviceReport& device = connection_of(driver)->device;
  if (!device.shares_memory) return 0;
  // A GPU maps whole pages, and its driver silently copies what starts inside one.
  constexpr Index kPage = 4096;
  return std::max(device.base_alignment, device.kind == DeviceKind::Cpu ? kDeviceAlignment : kPage);
}

std::shared_ptr<const DeviceMemory> import_host_memory(const Driver& driver, std::span<std::byte> bytes,
                                                       Access access) {
  refuse_if_forked();
  const Index alignment = import_alignment(driver);
  require(alignment > 0, "{} does not share the host's memory. Pass an ordinary tensor, which is copied",
          quote(driver.facts().name));
  if (bytes.empty()) return driver.allocate(0);
  require(bytes.data() != nullptr, "the memory to import is null");
  require(reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment == 0,
          "{} can use the host's memory in place only at a multiple of {} bytes. Align it, as with aligned_alloc",
          quote(driver.facts().name), alignment);
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer = use_host_bytes(*connection_of(driver), bytes, access, status);
  check(status, "import the host's memory");
  return std::make_shared<ImportedMemory>(connection_of(driver), std::ssize(bytes), std::move(buffer), nullptr);
}

std::shared_ptr<const DeviceMemory> import_dma_buf(const Driver& driver, int descriptor, Index bytes, Access access) {
  refuse_if_forked();
  const auto& connection = connection_of(driver);
  os::check_dma_buf(descriptor, bytes, access == Access::ReadWrite);
  if (bytes == 0) return driver.allocate(0);
  if (Owned<cl_mem> buffer = import_through_arm(*connection, descriptor, bytes, access)) {
    return std::make_shared<Memory>(connection, bytes, std::move(buffer));
  }
  const auto mapping = std::make_shared<const os::MappedDmaBuf>(descriptor, bytes, access == Access::ReadWrite);
  if (connection->device.shares_memory) {
    // Some drivers cannot pin another device's pages.
    cl_int status = CL_SUCCESS;
    if (Owned<cl_mem> buffer = use_host_bytes(*connection, mapping->bytes(), access, status)) {
      keep_mapped_for(*connection, buffer.get(), mapping);
      return std::make_shared<ImportedMemory>(connection, bytes, std::move(buffer), mapping);
    }
  }
  return std::make_shared<ImportedMemory>(connection, mapping, access);
}

bool is_copy_of_import(const DeviceMemory& memory) {
  const auto* imported = dynamic_cast<const ImportedMemory*>(&memory);
  return imported != nullptr && imported->is_copy();
}

void hand_to_device(DeviceQueue& queue, const DeviceMemory& memory) {
  if (const auto* imported = dynamic_cast<const ImportedMemory*>(&memory)) imported->hand_to_device(as_queue(queue));
}

void hand_to_host(DeviceQueue& queue, const DeviceMemory& memory) {
  if (const auto* imported = dynamic_cast<const ImportedMemory*>(&memory)) imported->hand_to_host(as_queue(queue));
}

}  // namespace ulna::opencl
