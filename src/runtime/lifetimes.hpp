// When each tensor of a plan is in use, and so which of them share a block of the arena.
#pragma once

#include "runtime/arena.hpp"
#include "runtime/plan.hpp"
#include "runtime/storage.hpp"

namespace ulna {

class Lifetimes {
 public:
  struct Root {
    int base = Plan::kArenaBase;
    /// Steps.
    Index first = -1;
    Index last = -1;
    bool needs_alignment = false;
    /// -1 outside the arena.
    int block = -1;
    /// A constant's address, once it has been located.
    const void* fixed = nullptr;
  };

  /// The graph's outputs count only once they are touched.
  Lifetimes(const ShapedGraph& shaped, Storage& storage, std::span<const Step> steps);

  void touch(const Access& access, Index time);
  /// After the last touch. The blocks have no offsets yet.
  std::vector<ArenaBlock> assign_blocks();

  Root& root(ValueId id) { return roots_[id]; }
  /// With repeats.
  const std::vector<ValueId>& touched() const { return touched_; }
  /// The number of the graph's input that a root is, or -1.
  int input_number(ValueId root) const;

 private:
  bool is_in_arena(ValueId root) const;
  int block_to_reuse(const Step& step, Index time);

  const ShapedGraph& shaped_;
  Storage& storage_;
  std::span<const Step> steps_;
  /// By value; only those of roots are used.
  std::vector<Root> roots_;
  std::vector<ValueId> touched_;
};

}  // namespace ulna
