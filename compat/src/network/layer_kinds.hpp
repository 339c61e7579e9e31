// What sets the types of layers apart: their slots, their descriptors and the constants that they hold.
#pragma once

#include <span>

#include "armnn/LstmParams.hpp"
#include "network/graph.hpp"

namespace ulna::compat {

/// Inputs and outputs.
std::pair<unsigned, unsigned> slot_counts_of(const LayerData& layer);

/// With its defaults.
std::shared_ptr<armnn::BaseDescriptor> new_descriptor(LayerType type);

/// Where a layer keeps a constant.
struct ConstantField {
  const char* name;
  /// Whether the layer's descriptor calls for it.
  bool is_required = true;
};

/// Those that a layer may hold, in the order in which a strategy gets them.
std::vector<ConstantField> constant_fields_of(const LayerData& layer);

/// Gives the layer the constants that `find` has for its fields. It throws if that is null for a required one.
using FindConstant = std::function<std::shared_ptr<armnn::ConstTensorHandle>(std::string_view field)>;
void hold_constants(LayerData& layer, const FindConstant& find);

/// The member that a field of a recurrent layer stands for. T is ConstTensor or TensorInfo.
template <class T>
const T* weights_named(const armnn::detail::LstmWeights<T>& weights, std::string_view field);

/// Copies the elements. A null `elements` stands for zeros.
std::shared_ptr<armnn::ConstTensorHandle> make_constant(armnn::TensorInfo info, const void* elements);

}  // namespace ulna::compat
