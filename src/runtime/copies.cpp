#include "runtime/copies.hpp"

#include "core/strided_copy.hpp"
#include "graph/ops/movement.hpp"

namespace ulna {
namespace {

/// One part of a Concat, Split or Slice: the elements of `whole` from `starts` on, every `steps`.
struct Part {
  NodeId node;
  ValueId whole;
  ValueId part;
  /// Whether data flows from the part to the whole.
  bool joins;
  Ints starts;
  Ints steps;
};

enum class Fit : std::uint8_t {
  /// One stretch of the whole's bytes.
  Contiguous,
  /// The same stretch of every row.
  InRows,
  Scattered,
};

class CopyLowering {
 public:
  CopyLowering(const ShapedGraph& shaped, const Accelerator* accelerator, Storage& storage, std::vector<Step>& steps)
      : shaped_(shaped),
        accelerator_(accelerator),
        storage_(storage),
        steps_(steps),
        needs_dense_(shaped.graph().value_count()) {}

  std::vector<ValueId> lower(std::span<const NodeId> nodes) {
    for (const NodeId id : nodes) collect(id);
    mark_dense_values();
    for (const Part& part : parts_) {
      if (!part.joins && !alias_part_of_whole(part)) add_copy(part);
    }
    // Outputs choose first: a tensor that is both an output and a part of a Concat is copied once either way.
    std::vector<ValueId> output_roots;
    for (const ValueId output : shaped_.graph().outputs()) {
      output_roots.push_back(storage_.movable_root(output));
      if (output_roots.back() != kNoValue) storage_.pin(output_roots.back());
    }
    for (const Part& part : parts_) {
      if (part.joins && !build_part_in_whole(part)) add_copy(part);
    }
    return output_roots;
  }

 private:
  const Shape& shape(ValueId id) const { return shaped_.type(id).shape; }

  void collect(NodeId id) {
    const Node& node = shaped_.node(id);
    if (is_view(shaped_, id)) {
      storage_.put_inside(node.outputs[0], node.inputs[0], 0);
      needs_dense_[node.inputs[0]] = needs_dense_[node.outputs[0]] = true;
    } else if (const auto* concat = node.op.as<Concat>()) {
      collect_along(id, concat->axis, node.outputs[0], node.inputs, true);
    } else if (const auto* split = node.op.as<Split>()) {
      collect_along(id, split->axis, node.inputs[0], node.outputs, false);
    } else {
      const Slice::Ranges ranges = Slice::ranges(shaped_.operands(id));
      parts_.push_back({id, node.inputs[0], node.outputs[0], false, ranges.starts, ranges.steps});
    }
  }

  void collect_along(NodeId id, Index axis, ValueId whole, std::span<const ValueId> parts, bool joins) {
    const int rank = shape(whole).size();
    const int along = normalize_axis(axis, rank);
    Ints starts = Ints::filled(rank, 0);
    for (const ValueId part : parts) {
      if (shaped_.type(part).size() == 0) continue;
      parts_.push_back({id, whole, part, joins, starts, Ints::filled(rank, 1)});
      starts[along] += shape(part)[along];
    }
  }

  Fit fit_of(const Part& p) const {
    const Shape& whole = shape(p.whole);
    const Shape& part = shape(p.part);
    if (p.steps != Ints::filled(part.size(), 1)) return Fit::Scattered;
    int first = 0;
    while (first < part.size() && part[first] == 1) ++first;
    const auto agree = [&](int from, int to) { return from >= to || part.slice(from, to) == whole.slice(from, to); };
    if (agree(first + 1, part.size())) return Fit::Contiguous;
    return agree(0, part.size() - 1) ? Fit::InRows : Fit::Scattered;
  }

  void mark_dense_values() {
    for (const ValueId output : shaped_.graph().outputs()) needs_dense_[output] = true;
    for (const Step& step : steps_) {
      for (const auto* accesses : {&step.reads, &step.writes}) {
        for (const Access& access : *accesses) {
          if (access.value != kNoValue && !access.strided) needs_dense_[access.value] = true;
        }
      }
    }
    for (const Part& part : parts_) {
      if (fit_of(part) != Fit::InRows) needs_dense_[part.whole] = needs_dense_[part.part] = true;
    }
  }

  Index byte_offset(const Part& p) const {
    return dot(p.starts, strides_of(shape(p.whole))) * width_of(shaped_.type(p.whole).dtype);
  }

  /// Whether steps could touch the part where it lies in the whole.
  bool is_aligned_in_whole(const Part& p) const {
    if (accelerator_ == nullptr) return true;
    const bool rows_are_aligned = fit_of(p) != Fit::InRows ||
                                  shape(p.whole).back() * width_of(shaped_.type(p.whole).dtype) % kDeviceAlignment == 0;
    return rows_are_aligned && byte_offset(p) % kDeviceAlignment == 0;
  }

  bool alias_part_of_whole(const Part& p) {
    if (!is_aligned_in_whole(p)) return false;
    const Fit fit = fit_of(p);
    if (fit == Fit::Contiguous) {
      storage_.put_inside(p.part, p.whole, byte_offset(p));
    } else if (fit == Fit::InRows && !needs_dense_[p.part]) {
      storage_.put_in_rows(p.part, p.whole, byte_offset(p));
    }
    return !storage_.is_root(p.part);
  }

  bool build_part_in_whole(const Part& p) {
    const ValueId root = storage_.movable_root(p.part);
    const Fit fit = fit_of(p);
    if (root == kNoValue || root == storage_.place(p.whole).root || !is_aligned_in_whole(p)) return false;
    if (fit == Fit::Contiguous) {
      storage_.put_inside(root, p.whole, byte_offset(p));
    } else if (fit == Fit::InRows && root == p.part && !needs_dense_[root]) {
      storage_.put_in_rows(root, p.whole, byte_offset(p));
    }
    return !storage_.is_root(root);
  }

  Ints strides_in_whole(const Part& p) const {
    Ints strides = strides_of(shape(p.whole));
    for (int axis = 0; axis < strides.size(); ++axis) strides[axis] *= p.steps[axis];
    return strides;
  }

  void add_device_copy(const Part& p) {
    const BlockCopy::Side whole{p.whole, dot(p.starts, strides_of(shape(p.whole))), strides_in_whole(p)};
    const BlockCopy::Side part{p.part, 0, strides_of(shape(p.part))};
    steps_.push_back(accelerator_->lower_copy(shaped_, {.node = p.node,
                                                        .shape = shape(p.part),
                                                        .from = p.joins ? part : whole,
                                                        .to = p.joins ? whole : part,
                                                        .in_rows = fit_of(p) == Fit::InRows}));
  }

  void add_copy(const Part& p) {
    if (accelerator_ != nullptr) {
      add_device_copy(p);
      return;
    }
    const bool strided = fit_of(p) == Fit::InRows;
    const ValueId from = p.joins ? p.part : p.whole;
    const ValueId to = p.joins ? p.whole : p.part;
    const Index width = width_of(shaped_.type(from).dtype);
    const Index from_offset = p.joins ? 0 : byte_offset(p);
    const Index to_offset = p.joins ? byte_offset(p) : 0;
    Step& step = steps_.emplace_back(Step{.name = "copy",
                                          .nodes = {p.node},
                                          .reads = {{.value = from, .strided = strided, .any_alignment = true}},
                                          .writes = {{.value = to, .strided = strided}}});
    const Shape& part = shape(p.part);
    if (strided) {
      // Row strides are settled only after all copies are lowered.
      const Index columns = part.back();
      const Index rows = element_count(part) / columns;
      step.kernel = make_kernel([=](const Frame& frame) {
        StridedCopy({rows, columns}, {frame.row_stride(from), 1}, {frame.row_stride(to), 1}, width)
            .run(frame.read(from) + from_offset, frame.write(to) + to_offset, frame.team());
      });
      return;
    }
    const Ints whole_strides = strides_in_whole(p);
    const Ints part_strides = strides_of(part);
    const StridedCopy copy(part, p.joins ? part_strides : whole_strides, p.joins ? whole_strides : part_strides, width);
    step.kernel = make_kernel([=](const Frame& frame) {
      copy.run(frame.read(from) + from_offset, frame.write(to) + to_offset, frame.team());
    });
  }

  const ShapedGraph& shaped_;
  const Accelerator* accelerator_;
  Storage& storage_;
  std::vector<Step>& steps_;
  std::vector<Part> parts_;
  /// By value: whether something touches it that knows no row stride.
  std::vector<bool> needs_dense_;
};

}  // namespace

bool is_view_or_copy(const Op& op) { return op.traits().view || op.is<Concat>() || op.is<Split>() || op.is<Slice>(); }

bool is_view(const ShapedGraph& shaped, NodeId id) {
  const Node& node = shaped.node(id);
  if (const auto* transpose = node.op.as<Transpose>()) return transpose->is_view_of(shaped.type(node.inputs[0]).shape);
  if (node.op.is<Expand>() || node.op.is<Tile>()) {
    return shaped.type(node.inputs[0]).size() == shaped.type(node.outputs[0]).size();
  }
  return node.op.traits().view;
}

std::vector<ValueId> lower_copies(const ShapedGraph& shaped, std::span<const NodeId> nodes,
                                  const Accelerator* accelerator, Storage& storage, std::vector<Step>& steps) {
  return CopyLowering(shaped, accelerator, storage, steps).lower(nodes);
}

}  // namespace ulna
