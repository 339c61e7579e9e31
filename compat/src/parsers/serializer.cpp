#include "armnnSerializer/ISerializer.hpp"
#include "file/armnn_file.hpp"

namespace armnnSerializer {
namespace {

struct Serializer final : ISerializer {
  ulna::compat::WrittenFile file;
};

}  // namespace

ISerializer* ISerializer::CreateRaw() { return new Serializer; }
ISerializerPtr ISerializer::Create() { return {CreateRaw(), Destroy}; }
void ISerializer::Destroy(ISerializer* serializer) { delete static_cast<Serializer*>(serializer); }

void ISerializer::Serialize(const armnn::INetwork& network) {
  auto& file = static_cast<Serializer&>(*this).file;
  file = {};
  file = ulna::compat::write_graph(ulna::compat::graph_of(network));
}

bool ISerializer::SaveSerializedToStream(std::ostream& out) {
  const std::span<const std::byte> bytes = static_cast<Serializer&>(*this).file.bytes;
  return !bytes.empty() && out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
}

}  // namespace armnnSerializer
