#include "runtime/memory_plan.hpp"

#include "runtime/arena.hpp"
#include "runtime/device_session.hpp"

namespace ulna {
namespace {

class MemoryPlanner {
 public:
  MemoryPlanner(const ShapedGraph& shaped, Storage& storage, const PlanContext& context, Plan& plan)
      : shaped_(shaped),
        storage_(storage),
        weights_(context.weights),
        accelerator_(context.accelerator),
        plan_(plan),
        roots_(shaped.graph().value_count()) {}

  void run(std::span<const ValueId> output_roots) {
    const Graph& graph = shaped_.graph();
    int base = Plan::kFirstInputBase;
    for (const ValueId input : graph.inputs()) roots_[input].base = base++;
    const Index end = std::ssize(plan_.steps);
    for (Index time = 0; time < end; ++time) {
      const Step& step = plan_.steps[time];
      for (const Access& access : step.reads) touch(access, time);
      for (const Access& access : step.writes) touch(access, time);
      plan_.shared_scratch = std::max(plan_.shared_scratch, round_up(step.shared_scratch, kAlignment));
      plan_.thread_scratch = std::max(plan_.thread_scratch, round_up(step.thread_scratch, kAlignment));
    }
    for (std::size_t i = 0; i < output_roots.size(); ++i, ++base) {
      const ValueId output = graph.outputs()[i];
      if (accelerator_ != nullptr && add_output_without_memory(output)) continue;
      const bool in_place = output_roots[i] != kNoValue;
      plan_.outputs.push_back({shaped_.type(output).dtype, shaped_.type(output).shape, in_place ? kNoValue : output});
      if (in_place) roots_[output_roots[i]].base = base;
      touch({.value = output, .any_alignment = true}, end);
    }
    assign_blocks();
    plan_.live_bytes = most_live_bytes(blocks_);
    if (accelerator_ != nullptr) {
      locate_on_device(base);
    } else {
      plan_.arena_bytes = lay_out_arena(blocks_);
      locate();
    }
    plan_.blocks = std::move(blocks_);
  }

 private:
  struct Root {
    int base = Plan::kArenaBase;
    Index first = -1;
    Index last = -1;
    bool needs_alignment = false;
    int block = -1;
    const void* fixed = nullptr;
  };

  void touch(const Access& access, Index time) {
    if (access.value == kNoValue) return;
    touched_.push_back(access.value);
    Root& root = roots_[storage_.place(access.value).root];
    if (root.first < 0) root.first = time;
    root.last = time;
    root.needs_alignment |= !access.any_alignment;
  }

  bool is_in_arena(ValueId root) const {
    return roots_[root].base == Plan::kArenaBase && shaped_.data(root) == nullptr;
  }

  /// The block of an input that the step's first write may take over, or -1.
  int block_to_reuse(const Step& step, Index time) {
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

  void assign_blocks() {
    for (Index time = 0; time < std::ssize(plan_.steps); ++time) {
      const Step& step = plan_.steps[time];
      for (const Access& write : step.writes) {
        const ValueId id = storage_.place(write.value).root;
        Root& root = roots_[id];
        if (root.block >= 0 || !is_in_arena(id)) continue;
        if (&write == step.writes.data()) root.block = block_to_reuse(step, time);
        if (root.block < 0) {
          root.block = static_cast<int>(blocks_.size());
          blocks_.push_back({.bytes = shaped_.type(id).byte_size(), .first = root.first});
        }
        blocks_[root.block].last = root.last;
      }
    }
  }

  const void* constant_address(ValueId id) {
    const void* data = shaped_.data(id);
    const TensorType& type = shaped_.type(id);
    if (shaped_.computed(id)) plan_.constants.push_back(shaped_.computed(id));
    if (!roots_[id].needs_alignment || is_aligned(data, type.dtype)) return data;
    const WeightStore::Key key{data, "aligned", {type.byte_size()}};
    if (weights_.only_counts()) {
      weights_.count(key, type.byte_size(), WeightStore::Side::Host);
      return data;
    }
    const Buffer& aligned = weights_.get(key, [&] {
      Buffer copy(type.byte_size());
      std::memcpy(copy.data(), data, copy.size());
      return copy;
    });
    return aligned.data();
  }

  void locate() {
    plan_.locations.resize(roots_.size());
    for (const ValueId id : touched_) {
      const Storage::Place place = storage_.place(id);
      Root& root = roots_[place.root];
      Location& location = plan_.locations[id];
      location = {.base = root.base, .offset = place.offset, .row_stride = place.row_stride};
      if (root.block >= 0) location.offset += blocks_[root.block].offset;
      if (shaped_.data(place.root) == nullptr) continue;
      if (root.fixed == nullptr) root.fixed = constant_address(place.root);
      location.fixed = static_cast<const std::byte*>(root.fixed) + place.offset;
    }
  }

  /// The number of the graph's input that a root is, or -1.
  int input_number(ValueId root) const {
    const int number = roots_[root].base - Plan::kFirstInputBase;
    return number < std::ssize(shaped_.graph().inputs()) ? number : -1;
  }

  /// For an output that is empty, known already, or all of an input.
  bool add_output_without_memory(ValueId id) {
    const TensorType& type = shaped_.type(id);
    const Storage::Place place = storage_.place(id);
    const TensorType& root_type = shaped_.type(place.root);
    Plan::Output output{type.dtype, type.shape, kNoValue};
    if (const void* data = shaped_.data(place.root)) {
      if (shaped_.computed(place.root)) plan_.constants.push_back(shaped_.computed(place.root));
      output.known = static_cast<const std::byte*>(data) + place.offset;
    } else if (root_type.size() == type.size() && width_of(root_type.dtype) == width_of(type.dtype)) {
      output.same_as_input = input_number(place.root);
    }
    if (type.size() > 0 && output.known == nullptr && output.same_as_input < 0) return false;
    plan_.outputs.push_back(output);
    return true;
  }

  void require_allocatable_values() const {
    for (const Step& step : plan_.steps) {
      try {
        require_allocatable(*accelerator_, step.shared_scratch, "its scratch memory");
        for (const auto* accesses : {&step.reads, &step.writes}) {
          for (const Access& access : *accesses) {
            if (access.value == kNoValue) continue;
            require_allocatable(*accelerator_, shaped_.type(storage_.place(access.value).root).byte_size(), "a tensor");
          }
        }
      } catch (const Error& error) {
        fail("{}: {}", describe(shaped_.node(step.nodes[0])), error.what());
      }
    }
  }

  std::shared_ptr<const DeviceMemory> upload(ValueId id, std::span<const std::byte> bytes) const {
    if (!weights_.only_counts())
      return shaped_.computed(id) ? accelerator_->upload(bytes) : accelerator_->constant(bytes);
    weights_.count({bytes.data(), "as is", {std::ssize(bytes)}}, std::ssize(bytes), WeightStore::Side::Device);
    return nullptr;
  }

  void locate_on_device(int first_arena_base) {
    require_allocatable_values();
    Plan::OnDevice& layout = plan_.on_device;
    layout.arenas = lay_out_split_arena(blocks_, accelerator_->largest_allocation());
    for (const Index bytes : layout.arenas) plan_.arena_bytes += bytes;
    layout.reads_input.resize(shaped_.graph().inputs().size());
    plan_.locations.resize(roots_.size());
    for (const ValueId id : touched_) {
      if (shaped_.type(id).size() == 0) continue;
      const Storage::Place place = storage_.place(id);
      Root& root = roots_[place.root];
      Index offset = place.offset;
      if (root.block >= 0) {
        root.base = first_arena_base + blocks_[root.block].allocation;
        offset += blocks_[root.block].offset;
      } else if (const void* data = shaped_.data(place.root); data == nullptr) {
        if (const int input = input_number(place.root); input >= 0) layout.reads_input[input] = true;
      } else if (std::exchange(root.fixed, data) == nullptr) {
        const std::span<const std::byte> bytes(static_cast<const std::byte*>(data),
                                               shaped_.type(place.root).byte_size());
        root.base = first_arena_base + static_cast<int>(layout.arenas.size() + layout.constants.size());
        layout.constants.push_back(upload(place.root, bytes));
      }
      plan_.locations[id] = {.base = root.base, .offset = offset, .row_stride = place.row_stride};
    }
  }

  const ShapedGraph& shaped_;
  Storage& storage_;
  WeightStore& weights_;
  const Accelerator* accelerator_;
  Plan& plan_;
  /// By value; only those of roots are used.
  std::vector<Root> roots_;
  std::vector<ValueId> touched_;
  std::vector<ArenaBlock> blocks_;
};

}  // namespace

void plan_memory(const ShapedGraph& shaped, Storage& storage, std::span<const ValueId> output_roots,
                 const PlanContext& context, Plan& plan) {
  MemoryPlanner(shaped, storage, context, plan).run(output_roots);
}

}  // namespace ulna
