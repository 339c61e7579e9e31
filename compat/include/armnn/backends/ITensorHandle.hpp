#pragma once

#include "armnn/MemorySources.hpp"
#include "armnn/Tensor.hpp"
#include "armnn/utility/IgnoreUnused.hpp"

namespace armnn {

/// A tensor that the library holds, to be read. Its elements are dense, and on the host.
class ITensorHandle {
 public:
  virtual ~ITensorHandle() = default;

  virtual const void* Map(bool blocking = true) const = 0;
  void* Map(bool blocking = true) { return const_cast<void*>(static_cast<const ITensorHandle&>(*this).Map(blocking)); }
  virtual void Unmap() const {}
  virtual TensorShape GetShape() const = 0;
  /// In bytes.
  virtual TensorShape GetStrides() const = 0;
  virtual void CopyOutTo(void* memory) const = 0;
};

}  // namespace armnn
