#pragma once

#include <istream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "armnn/INetwork.hpp"
#include "armnn/Tensor.hpp"

namespace armnnDeserializer {

struct BindingPointInfo {
  armnn::LayerBindingId m_BindingId;
  armnn::TensorInfo m_TensorInfo;
};

class IDeserializer;
using IDeserializerPtr = std::unique_ptr<IDeserializer, void (*)(IDeserializer*)>;

/// Reads .armnn files, from Arm NN 20.08 on. Faults throw armnn::ParseException.
class IDeserializer {
 public:
  static IDeserializer* CreateRaw();
  static IDeserializerPtr Create();
  static void Destroy(IDeserializer* deserializer);

  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes);
  armnn::INetworkPtr CreateNetworkFromBinary(std::istream& in);

  /// By the name of an Input or Output layer of the last network that was read. The first argument has no meaning.
  BindingPointInfo GetNetworkInputBindingInfo(unsigned int layerId, const std::string& name) const;
  BindingPointInfo GetNetworkOutputBindingInfo(unsigned int layerId, const std::string& name) const;

 protected:
  IDeserializer() = default;
  IDeserializer(const IDeserializer&) = delete;
  ~IDeserializer() = default;
};

}  // namespace armnnDeserializer
