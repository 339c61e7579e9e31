#pragma once

#include "backends/heads_view.hpp"
#include "backends/score_edits.hpp"
#include "graph/ops/attention.hpp"

namespace ulna {

/// An attention: a node of that name, or the nodes that spell one out on float32 tensors.
struct AttentionForm {
  /// A bias or a mask that broadcasts to the scores.
  struct Edit {
    ValueId operand;
    EditKind kind = EditKind::Add;
    float fill = 0;
  };

  std::vector<NodeId> nodes = {};
  /// Its layouts are not looked at.
  Attention op = {};
  /// The depths of q and y have a stride of 1.
  HeadsView q = {};
  HeadsView k = {};
  HeadsView v = {};
  HeadsView y = {};
  /// In the order that they apply.
  std::vector<Edit> edits = {};
  ValueId start = kNoValue;
  ValueId sinks = kNoValue;
  Blind blind = Blind::ZerosIfAllMasked;
};

/// Absent unless the open node is an Attention, or the Softmax of one that a file spells out. The views are traced to
/// where the heads lie, and the scale is set. Call it before any of the nodes is lowered alone.
std::optional<AttentionForm> find_attention(Lowering& lowering, NodeId id);

}  // namespace ulna
