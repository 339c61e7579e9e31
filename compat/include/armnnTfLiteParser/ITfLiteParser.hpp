#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "armnn/INetwork.hpp"
#include "armnn/Optional.hpp"
#include "armnn/Tensor.hpp"

namespace armnnTfLiteParser {

using BindingPointInfo = armnn::BindingPointInfo;

class ITfLiteParser;
using ITfLiteParserPtr = std::unique_ptr<ITfLiteParser, void (*)(ITfLiteParser*)>;

/// A parsed network is its Input layers, one PreCompiled layer and its Output layers, and cannot be added to. The
/// queries are about the last network that was parsed. Faults throw armnn::ParseException.
class ITfLiteParser {
 public:
  struct TfLiteParserOptions {
    /// Shapes are always inferred, and never held against those that the file declares.
    bool m_AllowExpandedDims = false;
    /// Leaves it to Optimize to refuse an unsupported operator.
    bool m_StandInLayerForUnsupported = false;
    bool m_InferAndValidate = false;
  };

  static ITfLiteParser* CreateRaw(const armnn::Optional<TfLiteParserOptions>& options = armnn::EmptyOptional());
  static ITfLiteParserPtr Create(const armnn::Optional<TfLiteParserOptions>& options = armnn::EmptyOptional());
  static void Destroy(ITfLiteParser* parser);

  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path);
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes);

  /// 1 once a model is parsed: further subgraphs are the bodies of its control flow.
  size_t GetSubgraphCount() const;
  std::vector<std::string> GetSubgraphInputTensorNames(size_t subgraph) const;
  std::vector<std::string> GetSubgraphOutputTensorNames(size_t subgraph) const;
  BindingPointInfo GetNetworkInputBindingInfo(size_t subgraph, const std::string& name) const;
  BindingPointInfo GetNetworkOutputBindingInfo(size_t subgraph, const std::string& name) const;

  static const std::string GetVersion();

 protected:
  ITfLiteParser() = default;
  ITfLiteParser(const ITfLiteParser&) = delete;
  ~ITfLiteParser() = default;
};

}  // namespace armnnTfLiteParser
