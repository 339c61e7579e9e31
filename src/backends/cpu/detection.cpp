// The end of an SSD detector. Nearly all its time goes into reading the scores, so boxes are only sorted and decoded
// as far as the suppression gets.
#include "graph/ops/detection.hpp"

#include <cmath>

#include "backends/cpu/map_recipe.hpp"

namespace ulna::cpu {
namespace {

/// Top, left, bottom, right.
using Box = std::array<float, 4>;

struct Candidate {
  float score;
  Index box;
  Index label;
};

/// Of equal scores the first label wins, and then the first box. NaN counts as -infinity.
bool is_better(const Candidate& a, const Candidate& b) {
  const auto rank = [](const Candidate& c) {
    return std::tuple(std::isnan(c.score) ? HUGE_VALF : -c.score, c.label, c.box);
  };
  return rank(a) < rank(b);
}

bool overlap_exceeds(const Box& a, const Box& b, float limit) {
  const auto area = [](const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  if (area(a) <= 0 || area(b) <= 0) return 0 > limit;
  float both = 1;
  for (int axis = 0; axis < 2; ++axis)
    both *= std::max(0.0F, std::min(a[2 + axis], b[2 + axis]) - std::max(a[axis], b[axis]));
  return both / (area(a) + area(b) - both) > limit;
}

class DetectionKernel {
 public:
  DetectionKernel(const Context& context, const Node& node)
      : kernels_(context.kernels), node_(node), op_(*node.op.as<DetectionPostProcess>()) {
    for (int i = 0; i < 3; ++i) types_[i] = context.type(node.inputs[i]);
    boxes_ = types_[1].shape[1];
    stride_ = types_[1].shape[2];
    rows_ = context.type(node.outputs[1]).shape[1];
    most_each_ =
        std::clamp<Index>(op_.by_class ? std::min(op_.most_per_class, op_.most_boxes) : op_.most_boxes, 0, boxes_);
    pool_size_ = std::max(boxes_, op_.classes);
    kept_size_ = most_each_ * (op_.by_class ? op_.classes : 1);
  }

  Index scratch_bytes() const {
    return (pool_size_ + kept_size_) * Index{sizeof(Candidate)} + most_each_ * Index{sizeof(Box)} +
           boxes_ * stride_ * 4;
  }

  void operator()(const Frame& frame) const {
    for (Index image = 0; image < types_[1].shape[0]; ++image) detect(frame, image);
  }

 private:
  double real(const Frame& frame, int input, Index at) const {
    const QuantizationPtr& quant = types_[input].quant;
    const double stored = load_real(types_[input].dtype, frame.read(node_.inputs[input]), at);
    return quant ? static_cast<float>((stored - quant->zero_point()) * quant->scale()) : stored;
  }

  Box decode(const Frame& frame, Index image, Index index) const {
    const auto encoding = [&](int i) {
      return real(frame, 0, (image * boxes_ + index) * types_[0].shape[2] + i) / op_.divisors[i];
    };
    Box box{};
    for (int axis = 0; axis < 2; ++axis) {
      const double size = real(frame, 2, 4 * index + 2 + axis);
      const auto centre = static_cast<float>(encoding(axis) * size + real(frame, 2, 4 * index + axis));
      const auto half = static_cast<float>(std::exp(encoding(2 + axis)) * size / 2);
      box[axis] = centre - half;
      box[2 + axis] = centre + half;
    }
    return box;
  }

  /// One image's scores as floats, from the first class on.
  const float* read_scores(const Frame& frame, Index image, float* spare) const {
    const Index size = boxes_ * stride_;
    const TensorType& type = types_[1];
    if (!type.quant) return frame.read<float>(node_.inputs[1]) + image * size + stride_ - op_.classes;
    auto [kernel, args] = dequantizer(kernels_, type.dtype, type.quant->scale(), type.quant->zero_point());
    args.rows = 1;
    args.columns = size;
    args.a.data = frame.read(node_.inputs[1]) + image * size;
    args.y = spare;
    kernel(args);
    return spare + stride_ - op_.classes;
  }

  float best_score(const float* scores) const {
    Index best = 0;
    if (op_.classes >= kernels_.lanes && op_.classes <= INT32_MAX) {
      kernels_.arg_best({scores, &best, 1, op_.classes, 1, 1, false, true, false});
    } else {
      for (Index label = 1; label < op_.classes; ++label) best = scores[label] > scores[best] ? label : best;
    }
    return scores[best];
  }

  void detect(const Frame& frame, Index image) const {
    auto* pool = reinterpret_cast<Candidate*>(frame.shared_scratch());
    Candidate* kept = pool + pool_size_;
    auto* kept_boxes = reinterpret_cast<Box*>(kept + kept_size_);
    const float* scores = read_scores(frame, image, reinterpret_cast<float*>(kept_boxes + most_each_));
    const auto is_worse = [](const Candidate& a, const Candidate& b) { return is_better(b, a); };
    Index count = 0;
    for (Index label = 0; label < (op_.by_class ? op_.classes : 1); ++label) {
      Candidate* end = pool;
      for (Index box = 0; box < boxes_; ++box) {
        const float score = op_.by_class ? scores[box * stride_ + label] : best_score(scores + box * stride_);
        if (score >= op_.least_score) *end++ = {score, box, label};
      }
      std::make_heap(pool, end, is_worse);
      for (Index taken = 0; end != pool && taken < most_each_;) {
        std::pop_heap(pool, end--, is_worse);
        const Box box = decode(frame, image, end->box);
        const auto covers = [&](const Box& better) { return overlap_exceeds(better, box, op_.most_overlap); };
        if (std::any_of(kept_boxes, kept_boxes + taken, covers)) continue;
        kept_boxes[taken++] = box;
        kept[count++] = *end;
      }
    }
    std::sort(kept, kept + count, is_better);
    write(frame, image, {kept, kept + std::min(count, op_.most_boxes)}, scores, pool);
  }

  void write(const Frame& frame, Index image, std::span<const Candidate> kept, const float* scores,
             Candidate* spare) const {
    float* corners = frame.write<float>(node_.outputs[0]) + image * rows_ * 4;
    float* labels = frame.write<float>(node_.outputs[1]) + image * rows_;
    float* best_scores = frame.write<float>(node_.outputs[2]) + image * rows_;
    std::fill_n(corners, rows_ * 4, 0);
    std::fill_n(labels, rows_, 0);
    std::fill_n(best_scores, rows_, 0);
    frame.write<float>(node_.outputs[3])[image] = static_cast<float>(kept.size());
    const Index rows_each = op_.by_class ? 1 : op_.classes_per_box;
    const Index filled = std::min(rows_each, op_.classes);
    for (Index i = 0; i < std::ssize(kept); ++i) {
      const Index box = kept[i].box;
      spare[0] = kept[i];
      if (!op_.by_class) {
        for (Index label = 0; label < op_.classes; ++label) spare[label] = {scores[box * stride_ + label], box, label};
        std::partial_sort(spare, spare + filled, spare + op_.classes, is_better);
      }
      for (Index k = 0, row = i * rows_each; k < filled; ++k, ++row) {
        std::ranges::copy(decode(frame, image, box), corners + 4 * row);
        labels[row] = static_cast<float>(spare[k].label);
        best_scores[row] = spare[k].score;
      }
    }
  }

  const KernelSet& kernels_;
  const Node& node_;
  const DetectionPostProcess& op_;
  std::array<TensorType, 3> types_;
  Index boxes_ = 0;
  /// The scores of one box, a background included.
  Index stride_ = 0;
  /// Of one image's outputs.
  Index rows_ = 0;
  /// The most boxes that one round of suppression keeps. There is a round for each class, or one for all.
  Index most_each_ = 0;
  Index pool_size_ = 0;
  Index kept_size_ = 0;
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const DetectionKernel kernel(context, node);
  context.lowering.add({.name = "detection",
                        .nodes = {id},
                        .reads = {{node.inputs[0]}, {node.inputs[1]}, {node.inputs[2]}},
                        .writes = {{node.outputs[0]}, {node.outputs[1]}, {node.outputs[2]}, {node.outputs[3]}},
                        .shared_scratch = kernel.scratch_bytes(),
                        .kernel = make_kernel(kernel)});
}

std::string decline(const Graph& graph, const Node& node) {
  const auto fits = [&](ValueId input) { return graph.type(input).is_float32() || is_bytes(graph.type(input)); };
  return std::ranges::all_of(node.inputs, fits) ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> detection_lowerings() { return {{&kKindOf<DetectionPostProcess>, decline, lower}}; }

}  // namespace ulna::cpu
