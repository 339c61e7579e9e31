#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "armnn/INetwork.hpp"
#include "armnn/Tensor.hpp"

namespace armnnOnnxParser {

using BindingPointInfo = armnn::BindingPointInfo;

class IOnnxParser;
using IOnnxParserPtr = std::unique_ptr<IOnnxParser, void (*)(IOnnxParser*)>;

/// A parsed network is its Input layers, one PreCompiled layer and its Output layers, and cannot be added to. The
/// queries are about the last network that was parsed. Faults throw armnn::ParseException.
class IOnnxParser {
  using Shapes = std::map<std::string, armnn::TensorShape>;

 public:
  static IOnnxParser* CreateRaw();
  static IOnnxParserPtr Create();
  static void Destroy(IOnnxParser* parser);

  /// An input whose sizes the file leaves open needs an entry in `inputShapes`.
  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path, const Shapes& inputShapes = {});
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes, const Shapes& inputShapes = {});

  /// These always throw: Ulna does not read protobuf's text format.
  armnn::INetworkPtr CreateNetworkFromTextFile(const char* path, const Shapes& inputShapes = {});
  armnn::INetworkPtr CreateNetworkFromString(const std::string& text, const Shapes& inputShapes = {});

  BindingPointInfo GetNetworkInputBindingInfo(const std::string& name) const;
  BindingPointInfo GetNetworkOutputBindingInfo(const std::string& name) const;

  static const std::string GetVersion();

 protected:
  IOnnxParser() = default;
  IOnnxParser(const IOnnxParser&) = delete;
  ~IOnnxParser() = default;
};

}  // namespace armnnOnnxParser
