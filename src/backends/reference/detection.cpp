#include "graph/ops/detection.hpp"

#include <cmath>

#include "backends/reference/families.hpp"
#include "core/budget.hpp"

namespace ulna::reference {
namespace {

/// Top, left, bottom, right.
using Box = std::array<float, 4>;

struct Detection {
  float score = 0;
  Index box = 0;
  Index label = 0;
};

Box decode(const DetectionPostProcess& op, const double* encoding, const double* anchor) {
  Box box{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto centre = static_cast<float>(encoding[axis] / op.divisors[axis] * anchor[2 + axis] + anchor[axis]);
    const auto half = static_cast<float>(std::exp(encoding[2 + axis] / op.divisors[2 + axis]) * anchor[2 + axis] / 2);
    box[axis] = centre - half;
    box[2 + axis] = centre + half;
  }
  return box;
}

float area(const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); }

float overlap(const Box& a, const Box& b) {
  if (area(a) <= 0 || area(b) <= 0) return 0;
  const auto shared = [&](int axis) {
    return std::max(0.0F, std::min(a[2 + axis], b[2 + axis]) - std::max(a[axis], b[axis]));
  };
  const float both = shared(0) * shared(1);
  return both / (area(a) + area(b) - both);
}

/// Equal scores keep their order, and NaN comes last.
void sort_best_first(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater(),
                           [](const Detection& d) { return std::isnan(d.score) ? -HUGE_VALF : d.score; });
}

/// The boxes and scores of one image.
class Detector {
 public:
  /// `scores` starts at the first box's first class, and a box has `stride` of them.
  Detector(const DetectionPostProcess& op, const std::vector<Box>& boxes, const double* scores, Index stride)
      : op_(op), boxes_(boxes), scores_(scores), stride_(stride) {}

  Detection at(Index box, Index label) const {
    return {static_cast<float>(scores_[box * stride_ + label]), box, label};
  }

  std::vector<Detection> classes_of(Index box) const {
    std::vector<Detection> classes;
    for (Index label = 0; label < op_.classes; ++label) classes.push_back(at(box, label));
    sort_best_first(classes);
    return classes;
  }

  std::vector<Detection> by_best_class() const {
    std::vector<Detection> candidates;
    for (Index box = 0; box < std::ssize(boxes_); ++box) {
      Detection& best = candidates.emplace_back(at(box, 0));
      for (Index label = 1; label < op_.classes; ++label) {
        if (at(box, label).score > best.score) best = at(box, label);
      }
    }
    return suppress(std::move(candidates), op_.most_boxes);
  }

  std::vector<Detection> by_class() const {
    std::vector<Detection> all;
    for (Index label = 0; label < op_.classes; ++label) {
      std::vector<Detection> candidates;
      for (Index box = 0; box < std::ssize(boxes_); ++box) candidates.push_back(at(box, label));
      const std::vector<Detection> kept = suppress(std::move(candidates), std::min(op_.most_per_class, op_.most_boxes));
      all.insert(all.end(), kept.begin(), kept.end());
    }
    sort_best_first(all);
    all.resize(std::min<Index>(std::ssize(all), op_.most_boxes));
    return all;
  }

 private:
  std::vector<Detection> suppress(std::vector<Detection> candidates, Index most) const {
    std::erase_if(candidates, [&](const Detection& d) { return !(d.score >= op_.least_score); });
    sort_best_first(candidates);
    std::vector<Detection> kept;
    for (const Detection& next : candidates) {
      if (std::ssize(kept) == most) break;
      check_time();
      const auto covers = [&](const Detection& d) {
        return overlap(boxes_[d.box], boxes_[next.box]) > op_.most_overlap;
      };
      if (std::ranges::none_of(kept, covers)) kept.push_back(next);
    }
    return kept;
  }

  const DetectionPostProcess& op_;
  const std::vector<Box>& boxes_;
  const double* scores_;
  Index stride_;
};

void detect(const DetectionPostProcess& op, const Call& call) {
  const std::vector<double> encodings = call.reals(0);
  const std::vector<double> scores = call.reals(1);
  const std::vector<double> anchors = call.reals(2);
  const Index count = call.shape(1)[1];
  const Index stride = call.shape(1)[2];
  std::array<float*, 4> outputs{};
  for (int i = 0; i < 4; ++i) {
    outputs[i] = static_cast<float*>(call.output_data(i));
    std::fill_n(outputs[i], call.output(i).size(), 0.0F);
  }
  std::vector<Box> boxes(count);
  const auto write = [&](Index row, const Detection& d) {
    std::ranges::copy(boxes[d.box], outputs[0] + 4 * row);
    outputs[1][row] = static_cast<float>(d.label);
    outputs[2][row] = d.score;
  };
  for (Index image = 0; image < call.shape(1)[0] && count > 0; ++image) {
    for (Index i = 0; i < count; ++i) {
      boxes[i] = decode(op, &encodings[(image * count + i) * call.shape(0)[2]], &anchors[4 * i]);
    }
    const Detector detector(op, boxes, &scores[image * count * stride + stride - op.classes], stride);
    const std::vector<Detection> kept = op.by_class ? detector.by_class() : detector.by_best_class();
    const Index rows_each = op.by_class ? 1 : op.classes_per_box;
    for (Index i = 0; i < std::ssize(kept); ++i) {
      const std::vector<Detection> rows = op.by_class ? std::vector{kept[i]} : detector.classes_of(kept[i].box);
      for (Index k = 0; k < std::min<Index>(rows_each, std::ssize(rows)); ++k) {
        write(image * call.output(1).shape[1] + i * rows_each + k, rows[k]);
      }
    }
    outputs[3][image] = static_cast<float>(kept.size());
  }
}

}  // namespace

std::vector<Kernel> detection_kernels() { return {kernel<DetectionPostProcess, detect>()}; }

}  // namespace ulna::reference
