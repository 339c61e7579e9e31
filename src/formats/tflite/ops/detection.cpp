// The custom operator that ends TensorFlow's SSD detectors.
#include "graph/ops/detection.hpp"

#include "formats/tflite/named_options.hpp"
#include "formats/tflite/operators.hpp"

namespace ulna::tflite {
namespace {

Values detection_post_process(Context& c) {
  const NamedOptions options(c.scope().file(), c.op());
  DetectionPostProcess op{
      .classes = options.count("num_classes"),
      .most_boxes = options.count("max_detections"),
      .classes_per_box = options.count("max_classes_per_detection"),
      .by_class = options.has("use_regular_nms") && options.count("use_regular_nms") != 0,
      .least_score = options.real("nms_score_threshold"),
      .most_overlap = options.real("nms_iou_threshold"),
      .divisors = {options.real("y_scale"), options.real("x_scale"), options.real("h_scale"), options.real("w_scale")}};
  if (op.by_class && options.has("detections_per_class")) op.most_per_class = options.count("detections_per_class");
  return c.builder().add_many(op, c.inputs(), 4);
}

}  // namespace

std::vector<Importer> detection_importers() { return {{"TFLite_Detection_PostProcess", detection_post_process}}; }

}  // namespace ulna::tflite
