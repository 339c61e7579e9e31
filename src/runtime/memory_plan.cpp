#include "runtime/memory_plan.hpp"

#include "backends/constant_keys.hpp"
#include "runtime/device_session.hpp"
#include "runtime/lifetimes.hpp"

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
        lifetimes_(shaped, storage, plan.steps) {}

  void run(std::span<const ValueId> output_roots) {
    const Graph& graph = shaped_.graph();
    int base = Plan::kFirstInputBase + static_cast<int>(graph.inputs().size());
    for (const Step& step : plan_.steps) {
      plan_.shared_scratch = std::max(plan_.shared_scratch, round_up(step.shared_scratch, kAlignment));
      plan_.thread_scratch = std::max(plan_.thread_scratch, round_up(step.thread_scratch, kAlignment));
    }
    for (std::size_t i = 0; i < output_roots.size(); ++i, ++base) {
      const ValueId output = graph.outputs()[i];
      if (accelerator_ != nullptr && add_output_without_memory(output)) continue;
      const bool in_place = output_roots[i] != kNoValue;
      plan_.outputs.push_back({shaped_.type(output).dtype, shaped_.type(output).shape, in_place ? kNoValue : output});
      if (in_place) lifetimes_.root(output_roots[i]).base = base;
      lifetimes_.touch({.value = output, .any_alignment = true}, std::ssize(plan_.steps));
    }
    plan_.blocks = lifetimes_.assign_blocks();
    plan_.locations.resize(graph.value_count());
    plan_.live_bytes = most_live_bytes(plan_.blocks);
    if (accelerator_ != nullptr) {
      locate_on_device(base);
    } else {
      plan_.arena_bytes = lay_out_arena(plan_.blocks);
      locate();
    }
  }

 private:
  using Root = Lifetimes::Root;

  const void* constant_address(ValueId id) {
    const void* data = shaped_.data(id);
    const TensorType& type = shaped_.type(id);
    if (shaped_.computed(id)) plan_.constants.push_back(shaped_.computed(id));
    if (!lifetimes_.root(id).needs_alignment || is_aligned(data, type.dtype)) return data;
    const WeightStore::Key key = aligned_key(data, type.byte_size());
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
    for (const ValueId id : lifetimes_.touched()) {
      const Storage::Place place = storage_.place(id);
      Root& root = lifetimes_.root(place.root);
      Location& location = plan_.locations[id];
      location = {.base = root.base, .offset = place.offset, .row_stride = place.row_stride};
      if (root.block >= 0) location.offset += plan_.blocks[root.block].offset;
      if (shaped_.data(place.root) == nullptr) continue;
      if (root.fixed == nullptr) root.fixed = constant_address(place.root);
      location.fixed = static_cast<const std::byte*>(root.fixed) + place.offset;
    }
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
      output.same_as_input = lifetimes_.input_number(place.root);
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
    weights_.count(uploaded_key(bytes), std::ssize(bytes), WeightStore::Side::Device);
    return nullptr;
  }

  void locate_on_device(int first_arena_base) {
    require_allocatable_values();
    Plan::OnDevice& layout = plan_.on_device;
    layout.arenas = lay_out_split_arena(plan_.blocks, accelerator_->largest_allocation());
    for (const Index bytes : layout.arenas) plan_.arena_bytes += bytes;
    layout.reads_input.resize(shaped_.graph().inputs().size());
    for (const ValueId id : lifetimes_.touched()) {
      if (shaped_.type(id).size() == 0) continue;
      const Storage::Place place = storage_.place(id);
      Root& root = lifetimes_.root(place.root);
      Index offset = place.offset;
      if (root.block >= 0) {
        root.base = first_arena_base + plan_.blocks[root.block].allocation;
        offset += plan_.blocks[root.block].offset;
      } else if (const void* data = shaped_.data(place.root); data == nullptr) {
        if (const int input = lifetimes_.input_number(place.root); input >= 0) layout.reads_input[input] = true;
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
  Lifetimes lifetimes_;
};

}  // namespace

void plan_memory(const ShapedGraph& shaped, Storage& storage, std::span<const ValueId> output_roots,
                 const PlanContext& context, Plan& plan) {
  MemoryPlanner(shaped, storage, context, plan).run(output_roots);
}

}  // namespace ulna
