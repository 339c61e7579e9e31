#include "graph/ops/detection.hpp"

#include "graph/ops/elementwise.hpp"

namespace ulna {

void DetectionPostProcess::infer(Inference& io) const {
  io.require_rank(0, "the encodings", 3);
  io.require_rank(1, "the scores", 3);
  for (int i = 0; i < 3; ++i) require(is_real(io.type(i)), "input {} is {}, which has no scale", i, io.type(i));
  require(classes > 0 && classes_per_box > 0 && most_boxes >= 0 && most_per_class > 0,
          "it cannot keep {} boxes with {} of {} classes", most_boxes, classes_per_box, classes);
  const Shape& encodings = io.shape(0);
  const Shape& scores = io.shape(1);
  require((!is_known(encodings[2]) || encodings[2] >= 4) && may_equal(encodings.slice(0, 2), scores.slice(0, 2)) &&
              may_equal(io.shape(2), {encodings[1], 4}),
          "the encodings {} do not fit the scores {} and the anchors {}", encodings, scores, io.shape(2));
  require(may_equal(scores[2], classes) || scores[2] - 1 == classes, "the scores {} do not fit {} classes", scores,
          classes);
  const Index rows = checked_mul(most_boxes, classes_per_box);
  io.set_shape(0, {scores[0], rows, 4});
  io.set_shape(1, {scores[0], rows});
  io.set_shape(2, {scores[0], rows});
  io.set_shape(3, {scores[0]});
}

}  // namespace ulna
