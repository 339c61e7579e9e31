#include "diagnosis/dry_run.hpp"

#include "backends/constant_keys.hpp"
#include "core/subnormals.hpp"
#include "diagnosis/work.hpp"
#include "graph/ops/control.hpp"

namespace ulna::diagnosis {
namespace {

using Side = WeightStore::Side;

class DryRun {
 public:
  DryRun(const Program::Impl& program, Inspection& result)
      : program_(program), result_(result), slots_(program.context.slots.size()) {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (const Tensor& constant = program.context.slots[slot]) slots_[slot] = Box::of_constant(constant);
    }
    for (const Variable& variable : program.variables)
      variables_.push_back(variable.initial ? std::optional(Box::of_constant(variable.initial)) : std::nullopt);
  }

  void run(std::span<const TensorType> inputs) {
    const ProgramCall call(program_);
    const FlushSubnormals flush(program_.flushes_subnormals);
    program_.weights.count_only();
    for (std::size_t i = 0; i < inputs.size(); ++i) hold(program_.schedule.inputs[i], inputs[i], result_.host);
    result_.flops = plan_schedule(program_.schedule);
    result_.host.weights = program_.weights.counted_bytes(Side::Host) + program_.weights.byte_size();
    result_.device.weights = program_.weights.counted_bytes(Side::Device);
    if (has_skipped_)
      result_.caveats.emplace_back("a part of the model has sizes that depend on data, and is left out");
    if (has_loop_) result_.caveats.emplace_back("a loop counts as one trip");
  }

 private:
  void hold(SlotId slot, const TensorType& type, Inspection::Memory& memory) {
    slots_[slot] = Box{.dtype = type.dtype, .shape = type.shape};
    memory.tensors = checked_add(memory.tensors, type.byte_size());
  }

  /// These return the operations.
  Index plan_schedule(const Schedule& schedule) {
    Index flops = 0;
    for (const Stage& stage : schedule.stages) {
      flops = checked_add(flops, stage.planned ? plan_stage(stage) : follow_runtime_node(*schedule.graph, stage));
      for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
        const TensorType& type = stage.planned ? stage.planned->graph.type(stage.planned->graph.outputs()[i])
                                               : schedule.graph->type(schedule.graph->node(stage.node).outputs[i]);
        if (!slots_[stage.outputs[i]] && type.is_tensor() && type.is_static())
          hold(stage.outputs[i], type, result_.host);
      }
    }
    return flops;
  }

  Index plan_stage(const Stage& stage) {
    const PlannedStage& planned = *stage.planned;
    std::vector<const Box*> inputs;
    for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
      const std::optional<Box>& box = slots_[stage.inputs[i]];
      if (!box || (planned.keyed[i] && box->data == nullptr)) {
        has_skipped_ = true;
        return 0;
      }
      inputs.push_back(&*box);
    }
    const ShapedGraph shaped = specialise(planned.graph, planned.placements, inputs, planned.keyed);
    const Team team(*program_.pool);
    const Plan plan =
        make_plan(shaped, planned.placements, {program_.weights, program_.pool->size(), team, planned.accelerator});
    const bool on_device = planned.accelerator != nullptr;
    Inspection::Memory& memory = on_device ? result_.device : result_.host;
    memory.arena = std::max(memory.arena, plan.arena_bytes);
    memory.scratch = std::max(
        memory.scratch, checked_add(plan.shared_scratch, checked_mul(plan.thread_scratch, program_.pool->size())));
    for (std::size_t i = 0; on_device && i < inputs.size(); ++i)
      memory.tensors += plan.on_device.reads_input[i] ? inputs[i]->byte_size() : 0;
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
      const ValueId output = planned.graph.outputs()[i];
      hold(stage.outputs[i], shaped.type(output), memory);
      if (on_device && planned.goes_to_host[i]) result_.host.tensors += shaped.type(output).byte_size();
      if (shaped.computed(output))
        slots_[stage.outputs[i]] = Box::of_constant(known_.emplace_back(shaped.computed(output)));
    }
    Index flops = 0;
    for (const Step& step : plan.steps) {
      flops = checked_add(flops, work_of(shaped, step).flops);
      if (!on_device) count_weights_in_place(shaped, step);
    }
    return flops;
  }

  void count_weights_in_place(const ShapedGraph& shaped, const Step& step) const {
    for (const Access& read : step.reads) {
      const Tensor* constant = shaped.graph().constant(read.value);
      const auto bytes = static_cast<Index>(constant != nullptr ? constant->byte_size() : 0);
      if (bytes > 0) program_.weights.count(aligned_key(constant->data(), bytes), bytes, Side::Host);
    }
  }

  Index follow_runtime_node(const Graph& graph, const Stage& stage) {
    const Op& op = graph.node(stage.node).op;
    if (const auto* read = op.as<ReadState>()) {
      if (const std::optional<Box>& value = variables_[read->variable])
        hold(stage.outputs[0], {value->dtype, value->shape}, result_.host);
    } else if (const auto* write = op.as<WriteState>(); write != nullptr && slots_[stage.inputs[0]]) {
      variables_[write->variable] = shape_of(stage.inputs[0]);
    }
    if (const auto* loop = op.as<Loop>()) return follow_loop(stage, loop->carried);
    Index most = 0;
    for (const Schedule& branch : stage.bodies) {
      for (std::size_t i = 0; i < branch.inputs.size(); ++i) slots_[branch.inputs[i]] = slots_[stage.inputs[i + 1]];
      try {
        most = std::max(most, plan_schedule(branch));
      } catch (const Error&) {
        continue;  // Exporters branch on shapes, and then only one branch fits.
      }
      for (std::size_t i = 0; i < branch.outputs.size(); ++i) {
        if (!slots_[stage.outputs[i]]) slots_[stage.outputs[i]] = shape_of(branch.outputs[i]);
      }
    }
    return most;
  }

  Index follow_loop(const Stage& stage, int carried) {
    has_loop_ = true;
    const Schedule& body = stage.bodies[0];
    slots_[body.inputs[0]] = Box{.dtype = DType::Int64};
    slots_[body.inputs[1]] = Box{.dtype = DType::Bool};
    for (int i = 2; i < std::ssize(body.inputs); ++i)
      slots_[body.inputs[i]] = i < 2 + carried ? shape_of(stage.inputs[i]) : slots_[stage.inputs[i]];
    const Index flops = plan_schedule(body);
    for (int i = 0; i < carried; ++i) slots_[stage.outputs[i]] = shape_of(body.outputs[1 + i]);
    return flops;
  }

  /// Without the values, which another path may change.
  std::optional<Box> shape_of(SlotId slot) const {
    const std::optional<Box>& box = slots_[slot];
    return box ? std::optional(Box{.dtype = box->dtype, .shape = box->shape}) : std::nullopt;
  }

  const Program::Impl& program_;
  Inspection& result_;
  /// Absent where the shape is not known. A box has data only where the values are known too.
  std::vector<std::optional<Box>> slots_;
  std::vector<std::optional<Box>> variables_;
  std::vector<Tensor> known_;
  bool has_skipped_ = false;
  bool has_loop_ = false;
};

}  // namespace

void add_needs(const Program::Impl& program, std::span<const TensorType> inputs, Inspection& inspection) {
  DryRun(program, inspection).run(inputs);
}

}  // namespace ulna::diagnosis
