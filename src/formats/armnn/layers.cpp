#include "formats/armnn/layers.hpp"

#include <map>

#include "formats/armnn/import.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna::armnn {
namespace {

const std::map<schema::Layer, Importer>& importers() {
  static const auto table = [] {
    std::map<schema::Layer, Importer> all;
    for (const auto family : {elementwise_importers, indexing_importers, lstm_importers, movement_importers,
                              norm_importers, pooling_importers, product_importers, special_importers}) {
      for (const Importer& importer : family()) all.emplace(importer.kind, importer);
    }
    return all;
  }();
  return table;
}

ValueId in_declared_element(const Context& c, int index, ValueId y, Gives gives) {
  const schema::TensorInfo* info = c.layer().outputs[index];
  if (info == nullptr && gives != Gives::Numbers) return y;
  const Element element = c.declared(index);
  const TensorType type = c.type(y);
  if (gives == Gives::Bytes) {
    require(type.dtype == element.dtype || (is_8_bit_integer(type.dtype) && is_8_bit_integer(element.dtype)),
            "output {} is declared as {}, but the inputs give {}", index, element.dtype, type.dtype);
    const bool is_weights = type.quant && !type.quant->is_per_tensor();
    return is_weights ? y : c.relabel(y, element);
  }
  if (!has_several_scales(info) || !is_real(type)) return c.converted(y, element);
  const Quantization quant = scales_of(c.file(), *info);
  return c.add(Quantize{.to = element.dtype, .layout = {.axis = quant.axis}},
               {c.to_float32(y), c.builder().constant(vector_of(quant.scales))});
}

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const Index size : shape) {
    if (size != 1) rest.push_back(size);
  }
  return rest;
}

/// Arm NN has no tensor of rank 0, and can be told to overlook axes of size 1.
ValueId in_declared_shape(const Context& c, int index, ValueId y) {
  if (c.type(y).ranked && c.type(y).rank() == 0) y = c.reshape(y, {1});
  const std::optional<Shape> declared = c.declared_shape(index);
  if (!declared) return y;
  const TensorType type = c.type(y);
  const bool agrees = !type.ranked || may_equal(type.shape, *declared);
  require(agrees || (is_known(*declared) && may_equal(without_ones(type.shape), without_ones(*declared))),
          "output {} has the declared shape {}, but its inputs give {}. Correct the shape, or leave it unspecified",
          index, *declared, type.shape);
  return is_known(*declared) && type.shape != *declared ? c.reshape(y, *declared) : y;
}

}  // namespace

Values import_layer(Context& c) {
  const auto found = importers().find(c.layer().kind);
  // What is left are Merge and Switch.
  if (found == importers().end()) {
    unsupported(
        "a layer that chooses between branches runs on no backend of Arm NN either. Build a network for each "
        "branch, or use a TFLite or ONNX model with an If");
  }
  Values outputs = found->second.import(c);
  require(std::ssize(outputs) == c.output_count(), "it has {} outputs, but must have {}", c.output_count(),
          outputs.size());
  for (int i = 0; i < c.output_count(); ++i) {
    outputs[i] = in_declared_shape(c, i, in_declared_element(c, i, outputs[i], found->second.gives));
  }
  return outputs;
}

std::vector<std::string_view> supported_layers() {
  std::vector<std::string_view> names = {name_of(schema::Layer::InputLayer), name_of(schema::Layer::OutputLayer)};
  for (const auto& [kind, importer] : importers()) names.push_back(name_of(kind));
  std::ranges::sort(names);
  return names;
}

}  // namespace ulna::armnn
