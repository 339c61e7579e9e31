#include "armnnOnnxParser/IOnnxParser.hpp"
#include "armnnOnnxParser/Version.hpp"
#include "file/model_network.hpp"

namespace armnnOnnxParser {
namespace {

using namespace ulna::compat;

struct Parser final : IOnnxParser {
  armnn::INetworkPtr parse(Bytes bytes, const std::map<std::string, armnn::TensorShape>& shapes) {
    bindings = {};
    armnn::INetworkPtr network = parse_model(std::move(bytes), {.format = "onnx", .input_shapes = shapes});
    bindings = Bindings(graph_of(*network));
    return network;
  }

  Bindings bindings;
};

[[noreturn]] void refuse_text() {
  throw armnn::ParseException(
      "Ulna does not read ONNX models as text. In Python, onnx.save(onnx.load(\"model.txtpb\"), \"model.onnx\") "
      "converts one for CreateNetworkFromBinaryFile");
}

}  // namespace

IOnnxParser* IOnnxParser::CreateRaw() { return new Parser; }
IOnnxParserPtr IOnnxParser::Create() { return {CreateRaw(), Destroy}; }
void IOnnxParser::Destroy(IOnnxParser* parser) { delete static_cast<Parser*>(parser); }
const std::string IOnnxParser::GetVersion() { return ONNX_PARSER_VERSION; }

armnn::INetworkPtr IOnnxParser::CreateNetworkFromBinaryFile(const char* path, const Shapes& inputShapes) {
  return static_cast<Parser&>(*this).parse(read_file(path), inputShapes);
}

armnn::INetworkPtr IOnnxParser::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes, const Shapes& inputShapes) {
  return static_cast<Parser&>(*this).parse(std::make_shared<std::vector<uint8_t>>(bytes), inputShapes);
}

armnn::INetworkPtr IOnnxParser::CreateNetworkFromTextFile(const char*, const Shapes&) { refuse_text(); }
armnn::INetworkPtr IOnnxParser::CreateNetworkFromString(const std::string&, const Shapes&) { refuse_text(); }

BindingPointInfo IOnnxParser::GetNetworkInputBindingInfo(const std::string& name) const {
  return static_cast<const Parser&>(*this).bindings.input(name);
}

BindingPointInfo IOnnxParser::GetNetworkOutputBindingInfo(const std::string& name) const {
  return static_cast<const Parser&>(*this).bindings.output(name);
}

}  // namespace armnnOnnxParser
