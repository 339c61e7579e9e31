#include "runtime/opencl_tensor.hpp"

#include "backends/opencl/driver/interop.hpp"
#include "core/os/descriptor.hpp"
#include "runtime/device_session.hpp"

namespace ulna::opencl {
namespace {

/// A tensor that has no memory yet.
std::shared_ptr<Tensor::Impl> describe(const Driver& driver, DType dtype, const std::vector<Index>& shape) {
  require(is_known(Shape(shape)), "a tensor's shape has a negative size");
  return std::make_shared<Tensor::Impl>(
      Tensor::Impl{dtype, shape, element_count(shape) * width_of(dtype), native_context(driver)});
}

void set_memory(Tensor::Impl& tensor, const Driver& driver, std::shared_ptr<const DeviceMemory> memory) {
  tensor.extent = extent_of(driver, native_memory(*memory), tensor.bytes);
  tensor.memory = std::move(memory);
}

std::shared_ptr<const DeviceMemory> allocate(const Program& program, Index bytes) {
  const Accelerator& accelerator = *program.impl().backends.on_device()->accelerator();
  require_allocatable(accelerator, bytes, "the tensor");
  return accelerator.allocate_for_transfer(bytes);
}

std::span<std::byte> bytes_of(const ulna::Tensor& tensor) {
  // A Tensor is a handle, whose copies share their elements.
  return {static_cast<std::byte*>(const_cast<void*>(tensor.data())), tensor.byte_size()};
}

}  // namespace

const Driver& driver_of(const Program::Impl& program) {
  const Backends& backends = program.backends;
  if (!backends.driver) {
    fail("the Program does not use the backend opencl{}",
         backends.missing.empty() ? ". List it in Options::backends" : fmt::format(" ({})", backends.missing));
  }
  return *backends.driver;
}

Tensor adopt(const Driver& driver, const Box& box) {
  const auto tensor = describe(driver, box.dtype, box.shape.to_vector());
  if (box.memory) set_memory(*tensor, driver, box.memory);
  return Tensor(tensor);
}

bool Tensor::Impl::overlaps(const Impl& other) const {
  return memory && other.memory &&
         (extent.overlaps(other.extent) || native_memory(*memory) == native_memory(*other.memory));
}

void Tensor::Impl::show_to_device(DeviceQueue& queue) const {
  if (host && is_copied) {
    queue.upload(bytes_of(host), {memory.get()});
  } else if (memory) {
    hand_to_device(queue, *memory);
  }
}

void Tensor::Impl::show_to_host(DeviceQueue& queue) const {
  if (host && is_copied) {
    queue.download({memory.get()}, bytes_of(host));
  } else if (memory) {
    hand_to_host(queue, *memory);
  }
}

Tensor::Tensor(const Program& program, DType dtype, const std::vector<std::int64_t>& shape) {
  const Driver& driver = driver_of(program.impl());
  const auto tensor = describe(driver, dtype, shape);
  if (tensor->bytes > 0) set_memory(*tensor, driver, allocate(program, tensor->bytes));
  impl_ = tensor;
}

Tensor Tensor::view(const Program& program, DType dtype, const std::vector<std::int64_t>& shape, _cl_mem* buffer) {
  const Driver& driver = driver_of(program.impl());
  const auto tensor = describe(driver, dtype, shape);
  if (tensor->bytes == 0) return Tensor(tensor);
  set_memory(*tensor, driver, wrap_memory(driver, buffer, tensor->bytes, Access::Read));
  tensor->is_writable = may_kernels_write(driver, buffer);
  return Tensor(tensor);
}

Tensor Tensor::import_host(const Program& program, ulna::Tensor host) {
  const Driver& driver = driver_of(program.impl());
  require(static_cast<bool>(host), "there is no tensor to import");
  const auto tensor = describe(driver, host.dtype(), host.shape());
  if (tensor->bytes == 0) return Tensor(tensor);
  const auto address = reinterpret_cast<std::uintptr_t>(host.data());
  const Index alignment = import_alignment(driver);
  tensor->is_copied = alignment == 0 || address % alignment != 0;
  tensor->extent = {.start = address, .bytes = host.byte_size()};
  tensor->memory = tensor->is_copied ? allocate(program, tensor->bytes) : import_host_memory(driver, bytes_of(host));
  tensor->host = std::move(host);
  return Tensor(tensor);
}

Tensor Tensor::import_dma_buf(const Program& program, DType dtype, const std::vector<std::int64_t>& shape,
                              int descriptor) {
  const Driver& driver = driver_of(program.impl());
  const auto tensor = describe(driver, dtype, shape);
  if (tensor->bytes == 0) return Tensor(tensor);
  tensor->is_writable = os::is_open_for_writing(descriptor);
  const Access access = tensor->is_writable ? Access::ReadWrite : Access::Read;
  set_memory(*tensor, driver, opencl::import_dma_buf(driver, descriptor, tensor->bytes, access));
  tensor->is_copied = is_copy_of_import(*tensor->memory);
  if (const auto file = os::identity_of(descriptor))
    tensor->extent = {Extent::Kind::File, *file, 0, tensor->extent.bytes};
  return Tensor(tensor);
}

const Tensor::Impl& Tensor::impl() const {
  require(impl_ != nullptr, "the tensor on the device is missing");
  return *impl_;
}

DType Tensor::dtype() const { return impl_ ? impl_->dtype : DType::Float32; }

const std::vector<std::int64_t>& Tensor::shape() const {
  static const std::vector<std::int64_t> none;
  return impl_ ? impl_->shape : none;
}

_cl_mem* Tensor::buffer() const { return impl_ && impl_->memory ? native_memory(*impl_->memory) : nullptr; }

bool Tensor::is_copied() const { return impl_ && impl_->is_copied; }

}  // namespace ulna::opencl
