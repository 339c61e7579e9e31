// The arguments of the attention kernels. Plain data only, as in kernel_set.hpp.
#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"
#include "backends/score_edits.hpp"

namespace ulna::cpu {

struct ScoreEdit {
  EditKind kind = EditKind::Add;
  float fill = 0;
  const void* data = nullptr;
  Index query_stride = 0;
  /// 0 or 1.
  Index key_stride = 0;
};

/// The keys or the values of one head.
struct HeadRows {
  const float* data;
  Index depth;
  Index position_stride;
  /// `attend_row` needs 1.
  Index depth_stride;
};

/// `attend_block` scores so many keys at a time, which stay in the L1 cache.
inline constexpr Index kKeysAtATime = 96;

/// Some queries of one head, as in the graph's Attention.
struct AttentionArgs {
  const float* q;
  Index q_stride;
  Index queries;
  HeadRows k;
  HeadRows v;
  /// No query sees a key outside these.
  Index first_key;
  Index last_key;
  float* y;
  Index y_stride;

  float scale;
  float softcap;
  ScoreEdit edits[kMostScoreEdits];
  int edit_count;
  /// If `causal`, query i sees the `window` keys that end with key `position + i`.
  bool causal;
  Index position;
  Index window;
  /// May be null.
  const float* sink;
  Blind blind;

  /// For a block, `k.depth + v.depth + kKeysAtATime` floats for each query, with those depths and the queries
  /// rounded up to whole vectors. For a row, a float for each key, rounded up too.
  float* scratch;
};

}  // namespace ulna::cpu
