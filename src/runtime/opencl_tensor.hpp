// What stands behind the public opencl::Tensor.
#pragma once

#include "backends/opencl/driver/extent.hpp"
#include "runtime/api.hpp"
#include "ulna/opencl.hpp"

namespace ulna::opencl {

struct [[gnu::visibility("hidden")]] Tensor::Impl {
  DType dtype;
  std::vector<Index> shape;
  Index bytes;
  _cl_context* context;
  /// What `import_host` was given. Declared before `memory`, which may lie in it.
  ulna::Tensor host = {};
  /// Null if there are no elements.
  std::shared_ptr<const DeviceMemory> memory = {};
  Extent extent = {};
  bool is_writable = true;
  bool is_copied = false;

  bool overlaps(const Impl& other) const;
  /// For imported memory: these come before the device reads it, and after it has written.
  void show_to_device(DeviceQueue& queue) const;
  void show_to_host(DeviceQueue& queue) const;
};

/// Fails if the Program has none.
const Driver& driver_of(const Program::Impl& program);

/// A tensor in memory that the driver allocated.
Tensor adopt(const Driver& driver, const Box& box);

}  // namespace ulna::opencl
