// Tensors that stay on an OpenCL device, and the caller's own buffers and queue. It needs no OpenCL header.
//
//   const ulna::Program program = ulna::compile(model, {.backends = {"opencl"}, .opencl = {.context = context}});
//   ulna::Runner runner = ulna::opencl::make_runner(program, queue);
//   const std::array inputs = {ulna::opencl::Tensor::view(program, ulna::DType::Float32, {1, 224, 224, 3}, buffer)};
//   std::array<ulna::opencl::Tensor, 1> outputs;
//   ulna::opencl::run(runner, inputs, outputs);
//
// Everything here throws ulna::Error if the Program does not use the backend "opencl".
#pragma once

#include "ulna/ulna.hpp"

// What a cl_command_queue, a cl_device_id and a cl_mem point to.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct _cl_command_queue;
struct _cl_device_id;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ulna::opencl {

/// A dense row-major array that a device can reach. Copies share their elements. It may outlive its Program, and serves
/// every Program that has the same context.
class ULNA_API Tensor {
 public:
  struct Impl;
  /// No tensor at all: converts to false.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  /// Allocates on the Program's device. The elements are not set.
  Tensor(const Program& program, DType dtype, const std::vector<std::int64_t>& shape);

  /// Uses the start of the caller's buffer or sub-buffer, which it retains. A read-only one can only be an input.
  static Tensor view(const Program& program, DType dtype, const std::vector<std::int64_t>& shape, _cl_mem* buffer);

  /// Stands for a tensor on the host: a run reads what the host has put there, and leaves its results there.
  /// That takes no copy if the device shares the host's memory and the address suits it, as a page's start does.
  static Tensor import_host(const Program& program, ulna::Tensor host);

  /// The same for the start of a dma-buf or a memfd. The descriptor may be closed afterwards. A read-only one can only
  /// be an input.
  static Tensor import_dma_buf(const Program& program, DType dtype, const std::vector<std::int64_t>& shape,
                               int descriptor);

  explicit operator bool() const { return impl_ != nullptr; }
  DType dtype() const;
  const std::vector<std::int64_t>& shape() const;
  /// It lives as long as the tensor, unless the caller retains it. Null if there are no elements.
  _cl_mem* buffer() const;
  /// Whether it is imported memory that the device cannot use in place, so that each run copies it.
  bool is_copied() const;

  const Impl& impl() const;

 private:
  std::shared_ptr<const Impl> impl_;
};

/// These live as long as their argument, unless the caller retains them.
ULNA_API _cl_context* context_of(const Program& program);
ULNA_API _cl_device_id* device_of(const Program& program);
ULNA_API _cl_command_queue* queue_of(Runner& runner);

/// A Runner that works in the caller's queue, which it retains. The queue must be an in-order one, of the Program's
/// context and device.
ULNA_API Runner make_runner(const Program& program, _cl_command_queue* queue);

// The functions below, like Runner::run, do their work after all that is in the Runner's queue, and return when it is
// done. Work in other queues that touches the same tensors must be finished first.

/// As Runner::run: an element of `outputs` is replaced by a new tensor if its type or shape is not its result's, or if
/// it overlaps an earlier one. An input may overlap an output. Nodes that fell back to the host get their copies.
ULNA_API void run(Runner& runner, std::span<const Tensor> inputs, std::span<Tensor> outputs);

/// The two must have the same type and shape.
ULNA_API void upload(Runner& runner, const ulna::Tensor& from, Tensor& to);
ULNA_API ulna::Tensor download(Runner& runner, const Tensor& from);

}  // namespace ulna::opencl
