#pragma once

#include <vector>

#include "armnn/Descriptors.hpp"
#include "armnn/NetworkFwd.hpp"
#include "armnn/Types.hpp"

namespace armnn {

/// A network shows its layers to one of these: the inputs in their order, then each other layer after those that it
/// reads, and last the outputs in their order.
class IStrategy {
 public:
  /// `id` is that of an Input or Output layer.
  virtual void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                               const std::vector<ConstTensor>& constants, const char* name,
                               const LayerBindingId id = 0) = 0;
  /// For the strategy's owner to call.
  virtual void FinishStrategy() {}

 protected:
  virtual ~IStrategy() = default;
};

}  // namespace armnn
