#pragma once

#include "backends/cpu/heads_view.hpp"
#include "backends/cpu/kernels/attention.hpp"
#include "graph/ops/attention.hpp"

namespace ulna::cpu {

/// An attention over float32 tensors: a node of that name, or the nodes that spell one out.
struct AttentionForm {
  /// A bias or a mask that broadcasts to the scores.
  struct Edit {
    ValueId operand;
    ScoreEdit::Kind kind = ScoreEdit::Kind::Add;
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

/// If the open node is an Attention, or the Softmax of one that a file spells out, lowers all its nodes to one step.
/// Call it before any of them is lowered alone.
void lower_if_attention(const Context& context, NodeId id);

/// Absent unless the node is the Softmax of a spelt-out attention.
std::optional<AttentionForm> match_attention(const Context& context, NodeId id);

}  // namespace ulna::cpu
