#pragma once

#include "armnn/INetwork.hpp"
#include "armnn/IStrategy.hpp"
#include "armnn/utility/IgnoreUnused.hpp"

namespace armnn {

struct NoThrowStrategy {
  void Apply(const std::string&) {}
};

struct ThrowingStrategy {
  void Apply(const std::string& message = "") { throw UnimplementedException(message); }
};

/// Hands the name of each layer's type to a policy, such as the two above.
template <class Policy>
class StrategyBase : public IStrategy {
 public:
  void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor&, const std::vector<ConstTensor>&,
                       const char*, const LayerBindingId = 0) override {
    m_DefaultStrategy.Apply(GetLayerTypeAsCString(layer->GetType()));
  }

 protected:
  ~StrategyBase() override = default;
  Policy m_DefaultStrategy;
};

}  // namespace armnn
