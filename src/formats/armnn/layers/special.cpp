// Constants, the end of a detector, and the caller's own operators.
#include "formats/armnn/layers.hpp"
#include "graph/ops/custom.hpp"
#include "graph/ops/detection.hpp"

namespace ulna::armnn {
namespace {

using L = schema::Layer;

/// Its readers go by the slot's shape and scales, not by those of the tensor inside.
Values constant(Context& c) {
  const schema::ConstTensor& stored = flat::or_defaults(c.table<schema::ConstantLayer>().input());
  Tensor data = data_of(c.file(), stored);
  const std::optional<Shape> shape = c.declared_shape();
  if (shape && element_count(*shape) == data.size()) data = data.reshaped(shape->to_vector());
  const bool has_own_scales = c.output_count() == 1 && has_several_scales(c.layer().outputs[0]);
  return {
      c.builder().constant(data, constant_scales(c.file(), has_own_scales ? *c.layer().outputs[0] : *stored.info()))};
}

Values detection_post_process(Context& c) {
  const auto& d = c.descriptor<schema::DetectionPostProcessLayer>();
  DetectionPostProcess op{.classes = d.numClasses(),
                          .most_boxes = d.maxDetections(),
                          .classes_per_box = d.maxClassesPerDetection(),
                          .by_class = d.useRegularNms(),
                          .least_score = d.nmsScoreThreshold(),
                          .most_overlap = d.nmsIouThreshold(),
                          .divisors = {d.scaleY(), d.scaleX(), d.scaleH(), d.scaleW()}};
  if (op.by_class) op.most_per_class = d.detectionsPerClass();
  const Slot anchors = c.stored(c.table<schema::DetectionPostProcessLayer>().anchors(), "anchors");
  return c.builder().add_many(op, {c.input(0), c.input(1), anchors.value}, 4);
}

/// The caller's operator that has the layer's name.
Values stand_in(Context& c) {
  const auto found = c.custom_operators().find(c.layer().source.name);
  if (found == c.custom_operators().end()) {
    unsupported(
        "it only stands in for an operator that Arm NN lacks. Run the model that the file was made from, or "
        "supply an operator with the layer's name when loading");
  }
  CustomSource source{.name = c.layer().source.name, .attributes = {}, .inputs = {}, .outputs = {}};
  for (int i = 0; i < c.input_count(); ++i) source.inputs.push_back(c.bytes(i));
  for (int i = 0; i < c.output_count(); ++i) {
    const std::optional<Shape> shape = c.declared_shape(i);
    source.outputs.push_back(shape ? TensorType(c.declared(i), *shape) : TensorType(c.declared(i)));
  }
  return add_custom(c.builder(), found->second, std::move(source));
}

}  // namespace

std::vector<Importer> special_importers() {
  return {
      {L::ConstantLayer, constant, Gives::Bytes},
      {L::DetectionPostProcessLayer, detection_post_process, Gives::OwnType},
      {L::StandInLayer, stand_in, Gives::OwnType},
  };
}

}  // namespace ulna::armnn
