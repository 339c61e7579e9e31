// A verified .armnn file. The verifier vouches for the FlatBuffer's offsets; the wiring is checked here.
#pragma once

#include <armnn_schema_generated.h>

#include <string>
#include <vector>

#include "formats/flatbuffer.hpp"
#include "graph/graph.hpp"

namespace ulna::armnn {

namespace schema = armnn_schema;
using flat::ints_of;
using flat::length_of;

/// What an input slot reads.
struct Wire {
  /// A place in `File::layers`, or -1 if nothing is connected.
  int layer = -1;
  int slot = 0;
  /// Null unless the reader sees the bytes under another shape or scale than the writer's.
  const schema::TensorInfo* overridden = nullptr;
};

struct Layer {
  schema::Layer kind = schema::Layer::NONE;
  /// The member of the union that `kind` names.
  const void* table = nullptr;
  Source source;
  /// Of an Input or an Output.
  int binding = 0;
  std::vector<Wire> inputs;
  /// Null for a slot that declares nothing.
  std::vector<const schema::TensorInfo*> outputs;
};

/// Such as "Convolution2d".
std::string_view name_of(schema::Layer kind);

class File : public flat::File {
 public:
  explicit File(const SharedBytes& bytes);

  /// In the file's order.
  const std::vector<Layer>& layers() const { return layers_; }
  /// The places of all layers, each after those that it reads. Throws if there is a cycle.
  std::vector<int> order() const;
  /// The places of the Input layers and of the Output layers, in the network's order.
  std::vector<int> inputs() const { return bound(schema::Layer::InputLayer, root_->inputIds()); }
  std::vector<int> outputs() const { return bound(schema::Layer::OutputLayer, root_->outputIds()); }
  const schema::FeatureCompatibilityVersions& versions() const { return flat::or_defaults(root_->featureVersions()); }

 private:
  std::vector<int> bound(schema::Layer kind, const flatbuffers::Vector<std::int32_t>* ids) const;

  const schema::SerializedGraph* root_ = nullptr;
  std::vector<Layer> layers_;
};

}  // namespace ulna::armnn
