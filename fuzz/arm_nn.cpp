#include "arm_nn.hpp"

#include <sstream>
#include <string_view>

#include "armnn/ArmNN.hpp"
#include "armnnDeserializer/IDeserializer.hpp"
#include "armnnOnnxParser/IOnnxParser.hpp"
#include "armnnSerializer/ISerializer.hpp"
#include "armnnTfLiteParser/ITfLiteParser.hpp"

namespace ulna::fuzz {
namespace {

armnn::INetworkPtr read(const std::vector<std::uint8_t>& file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.size() >= 8 && text.substr(4, 4) == "TFL3")
    return armnnTfLiteParser::ITfLiteParser::Create()->CreateNetworkFromBinary(file);
  if (text.starts_with('\b')) return armnnOnnxParser::IOnnxParser::Create()->CreateNetworkFromBinary(file);
  return armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(file);
}

}  // namespace

void exercise_arm_nn(std::span<const std::uint8_t> file) try {
  const armnn::INetworkPtr network = read({file.begin(), file.end()});
  const auto serializer = armnnSerializer::ISerializer::Create();
  serializer->Serialize(*network);
  std::ostringstream stored;
  serializer->SaveSerializedToStream(stored);
} catch (const armnn::Exception&) {
  return;
}

}  // namespace ulna::fuzz
