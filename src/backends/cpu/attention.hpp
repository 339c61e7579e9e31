#pragma once

#include "backends/cpu/context.hpp"
#include "graph/ops/attention.hpp"

namespace ulna::cpu {

/// An attention over float32 tensors: a node of that name, or the nodes that spell one out.
struct AttentionForm {
  /// A dense tensor, and where its heads lie.
  struct Heads {
    ValueId value = kNoValue;
    HeadsGeometry at = {};
    /// Only the keys' and the values' may be other than 1.
    Index depth_stride = 1;
  };
  /// What a query gets whose softmax is not a number.
  enum class Blind : std::uint8_t { ZerosIfAllMasked, Nan, Zeros };

  std::vector<NodeId> nodes = {};
  /// Its layouts are not looked at.
  Attention op = {};
  Heads q = {};
  Heads k = {};
  Heads v = {};
  Heads y = {};
  ValueId bias = kNoValue;
  ValueId start = kNoValue;
  ValueId sinks = kNoValue;
  Blind blind = Blind::ZerosIfAllMasked;
};

void lower_attention(const Context& context, const AttentionForm& form);

/// If the open node is the Softmax of an attention that a file spells out, lowers all its nodes to one step. Call it
/// before any of them is lowered alone.
void lower_if_spelt_out_attention(const Context& context, NodeId id);

}  // namespace ulna::cpu
