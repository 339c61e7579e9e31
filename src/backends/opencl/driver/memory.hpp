#pragma once

#include "backends/accelerator.hpp"
#include "backends/opencl/driver/connection.hpp"

namespace ulna::opencl {

/// Every DeviceMemory of this backend is one.
class Memory : public DeviceMemory {
 public:
  /// A new buffer, which counts against the device's memory. `flags` are added to CL_MEM_READ_WRITE.
  Memory(std::shared_ptr<const Connection> connection, Index bytes, cl_mem_flags flags);
  /// A buffer whose bytes are somebody else's.
  Memory(std::shared_ptr<const Connection> connection, Index bytes, Owned<cl_mem> buffer);
  ~Memory() override;

  Index size() const final { return size_; }
  cl_mem handle() const { return buffer_.get(); }
  cl_context context() const { return connection_->context.get(); }
  /// Whether mapping it is cheaper than a copy by the driver.
  bool is_mappable() const { return is_mappable_; }

 private:
  std::shared_ptr<const Connection> connection_;
  Index size_;
  Index counted_ = 0;
  bool is_mappable_ = false;
  Owned<cl_mem> buffer_;
};

inline const Memory& as_memory(const DeviceMemory& memory) { return static_cast<const Memory&>(memory); }

}  // namespace ulna::opencl
