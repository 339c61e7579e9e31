#pragma once

#include <memory>

#include "armnn/TypesUtils.hpp"
#include "armnn/backends/ITensorHandle.hpp"

namespace armnn {

/// A layer's constant, and what a debug callback's handle can be cast to for the tensor's type.
class ConstTensorHandle : public ITensorHandle {
 public:
  ConstTensorHandle(const TensorInfo& info, std::shared_ptr<const void> elements)
      : info_(info), elements_(std::move(elements)) {}

  const TensorInfo& GetTensorInfo() const { return info_; }
  template <class T>
  const T* GetConstTensor() const {
    return static_cast<const T*>(elements_.get());
  }

  const void* Map(bool /*blocking*/ = true) const override { return elements_.get(); }
  TensorShape GetShape() const override { return info_.GetShape(); }
  TensorShape GetStrides() const override;
  void CopyOutTo(void* memory) const override;

 private:
  TensorInfo info_;
  std::shared_ptr<const void> elements_;
};

}  // namespace armnn
