#pragma once

#include <vector>

#include "backends/shaped_graph.hpp"

namespace ulna {

/// Which values lie inside which others. Those that lie in none are roots, and get memory of their own.
class Storage {
 public:
  /// A value's place in its root.
  struct Place {
    ValueId root;
    /// In bytes.
    Index offset;
    /// In elements.
    Index row_stride;
  };

  explicit Storage(const ShapedGraph& shaped) : shaped_(shaped), links_(shaped.graph().value_count()) {}

  /// `child` is a stretch of `parent`'s bytes.
  void put_inside(ValueId child, ValueId parent, Index offset) { links_[child] = {parent, offset, false}; }
  /// Each row of `child` is a stretch of the same row of `parent`.
  void put_in_rows(ValueId child, ValueId parent, Index offset) { links_[child] = {parent, offset, true}; }
  bool is_root(ValueId id) const { return links_[id].parent == kNoValue; }

  /// The root of which `id` is the whole, if there is one and a step writes it. Only such a root is free to be put
  /// somewhere: in a concatenation, in the caller's output, or over an input.
  ValueId movable_root(ValueId id);
  /// Keeps a root where it is: it is one of the caller's outputs.
  void pin(ValueId root) { links_[root].pinned = true; }

  Place place(ValueId id);

 private:
  struct Link {
    ValueId parent = kNoValue;
    Index offset = 0;
    bool in_rows = false;
    bool pinned = false;
    /// Set once a link has been shortened past a parent whose rows it shares.
    Index row_stride = 0;
  };
  Index dense_stride(ValueId id) const;

  const ShapedGraph& shaped_;
  std::vector<Link> links_;
  std::vector<ValueId> path_;
};

}  // namespace ulna
