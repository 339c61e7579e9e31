#include <iterator>

#include "armnnDeserializer/IDeserializer.hpp"
#include "file/armnn_file.hpp"

namespace armnnDeserializer {
namespace {

using ulna::compat::Bindings;

struct Deserializer final : IDeserializer {
  armnn::INetworkPtr read(std::vector<uint8_t> bytes) {
    bindings = {};
    armnn::INetworkPtr network = ulna::compat::read_network(std::make_shared<std::vector<uint8_t>>(std::move(bytes)));
    bindings = Bindings(ulna::compat::graph_of(*network));
    return network;
  }

  Bindings bindings;
};

BindingPointInfo as_struct(const armnn::BindingPointInfo& pair) { return {pair.first, pair.second}; }

}  // namespace

IDeserializer* IDeserializer::CreateRaw() { return new Deserializer; }
IDeserializerPtr IDeserializer::Create() { return {CreateRaw(), Destroy}; }
void IDeserializer::Destroy(IDeserializer* deserializer) { delete static_cast<Deserializer*>(deserializer); }

armnn::INetworkPtr IDeserializer::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes) {
  return static_cast<Deserializer&>(*this).read(bytes);
}

armnn::INetworkPtr IDeserializer::CreateNetworkFromBinary(std::istream& in) {
  return static_cast<Deserializer&>(*this).read({std::istreambuf_iterator<char>(in), {}});
}

BindingPointInfo IDeserializer::GetNetworkInputBindingInfo(unsigned int, const std::string& name) const {
  return as_struct(static_cast<const Deserializer&>(*this).bindings.input(name));
}

BindingPointInfo IDeserializer::GetNetworkOutputBindingInfo(unsigned int, const std::string& name) const {
  return as_struct(static_cast<const Deserializer&>(*this).bindings.output(name));
}

}  // namespace armnnDeserializer
