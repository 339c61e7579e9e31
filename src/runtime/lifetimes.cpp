#include "runtime/lifetimes.hpp"

namespace ulna {

Lifetimes::Lifetimes(const ShapedGraph& shaped, Storage& storage, std::span<const Step> steps)
    : shaped_(shaped), storage_(storage), steps_(steps), roots_(shaped.graph().value_count()) {
  int base = Plan::kFirstInputBase;
  for (const ValueId input : shaped.graph().inputs()) roots_[input].base = base++;
  for (Index time = 0; time < std::ssize(steps); ++time) {
    for (const Access& access : steps[time].reads) touch(access, time);
    for (const Access& access : steps[time].writes) touch(access, time);
  }
}

void Lifetimes::touch(const Access& access, Index time) {
  if (access.value == kNoValue) return;
  touched_.push_back(access.value);
  Root& root = roots_[storage_.place(access.value).root];
  if (root.first < 0) root.first = time;
  root.last = time;
  root.needs_alignment |= !access.any_alignment;
}

int Lifetimes::input_number(ValueId root) const {
  const int number = roots_[root].base - Plan::kFirstInputBase;
  return number < std::ssize(shaped_.graph().inputs()) ? number : -1;
}

bool Lifetimes::is_in_arena(ValueId root) const {
  return roots_[root].base == Plan::kArenaBase && shaped_.data(root) == nullptr;
}

/// The block of an input that the step's first write may take over, or -1.
int Lifetimes::block_to_reuse(const Step& step, Index time) {
  const ValueId written = storage_.movable_root(step.writes[0].value);
  if (written == kNoValue) return -1;
  for (const Access& read : step.reads) {
    const ValueId root = read.in_place && read.value != kNoValue ? storage_.movable_root(read.value) : kNoValue;
    if (root == kNoValue || !is_in_arena(root) || roots_[root].last != time) continue;
    const auto is_spoilt = [&](const Access& other) {
      return other.value != kNoValue && storage_.place(other.value).root == root &&
             (!other.in_place || storage_.movable_root(other.value) != root);
    };
    if (shaped_.type(root).byte_size() == shaped_.type(written).byte_size() &&
        std::ranges::none_of(step.reads, is_spoilt)) {
      return roots_[root].block;
    }
  }
  return -1;
}

std::vector<ArenaBlock> Lifetimes::assign_blocks() {
  std::vector<ArenaBlock> blocks;
  for (Index time = 0; time < std::ssize(steps_); ++time) {
    const Step& step = steps_[time];
    for (const Access& write : step.writes) {
      const ValueId id = storage_.place(write.value).root;
      Root& root = roots_[id];
      if (root.block >= 0 || !is_in_arena(id)) continue;
      if (&write == step.writes.data()) root.block = block_to_reuse(step, time);
      if (root.block < 0) {
        root.block = static_cast<int>(blocks.size());
        blocks.push_back({.bytes = shaped_.type(id).byte_size(), .first = root.first});
      }
      blocks[root.block].last = root.last;
    }
  }
  return blocks;
}

}  // namespace ulna
