#pragma once

#include <memory>
#include <ostream>

#include "armnn/INetwork.hpp"

namespace armnnSerializer {

class ISerializer;
using ISerializerPtr = std::unique_ptr<ISerializer, void (*)(ISerializer*)>;

/// Writes .armnn files. That of a parsed network holds the model's own file, and only Ulna can run it.
class ISerializer {
 public:
  static ISerializer* CreateRaw();
  static ISerializerPtr Create();
  static void Destroy(ISerializer* serializer);

  void Serialize(const armnn::INetwork& network);
  /// Writes the last network that was serialised. False if there is none, or if the stream fails.
  bool SaveSerializedToStream(std::ostream& out);

 protected:
  ISerializer() = default;
  ISerializer(const ISerializer&) = delete;
  ~ISerializer() = default;
};

}  // namespace armnnSerializer
