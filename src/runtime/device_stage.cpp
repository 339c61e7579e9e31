// The Executor's side of a device: its stages, and runs that use it.
#include "runtime/executor.hpp"

namespace ulna {

void Executor::use_queue(std::unique_ptr<DeviceQueue> queue) {
  device_.emplace(*program_->backends.on_device()->accelerator(), std::move(queue));
}

void Executor::fetch(std::span<const SlotId> slots, std::span<const SlotId> more) {
  if (!device_) return;
  bool waits = false;
  for (const std::span<const SlotId> some : {slots, more}) {
    for (const SlotId slot : some) {
      if (slot == kNoSlot || !slots_[slot].is_only_on_device()) continue;
      transfer(Watcher::Direction::ToHost, slot, [&] { device_->fetch(slots_[slot], pool_); });
      waits = true;
    }
  }
  if (waits) device_->finish();
}

void Executor::transfer(Watcher::Direction direction, SlotId slot, Watcher::Work work) {
  watcher_ != nullptr ? watcher_->transfer(direction, slot, slots_[slot], work) : work();
}

Box Executor::kept(Box box) {
  if (box.is_constant) return box;
  if (box.block || (box.memory && !box.borrows_memory)) {
    if (!box.block) box.data = nullptr;
    if (std::exchange(box.borrows_memory, false)) box.memory.reset();
    return box;
  }
  return box.memory ? device_->copy(box) : box.copy(pool_);
}

void Executor::run_and_finish(FunctionRef<void()> work) {
  const auto end_run = [&] {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (!program_->context.slots[slot]) slots_[slot] = {};
    }
    variables_before_.clear();
    device_->use_threads(nullptr);
  };
  const Team team(*program_->pool);
  team_ = &team;
  device_->use_threads(team_);
  // A kernel's fault shows only at the next wait, and its result may be in a variable by then.
  variables_before_ = variables_;
  try {
    work();
    device_->finish();
  } catch (...) {
    // Downloads may still be on their way into blocks and outputs. A fault that the wait finds came first.
    std::exception_ptr failure = std::current_exception();
    try {
      device_->finish();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    variables_.swap(variables_before_);
    end_run();
    device_->release_memory();
    std::rethrow_exception(failure);
  }
  end_run();
}

void Executor::enqueue(DeviceCall& call) {
  outputs_ = {};
  device_outputs_ = call.outputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i)
    slots_[program_->schedule.inputs[i]] = call.is_overlapped[i] ? device_->copy(call.inputs[i]) : call.inputs[i];
  run_stages();
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const Box& box = result(i);
    const DeviceMemory* memory = fit_device_output(i, box.dtype, box.shape).memory.get();
    const Index bytes = box.byte_size();
    if (bytes == 0 || memory == box.memory.get()) continue;
    if (box.memory) {
      device_->queue().copy({box.memory.get()}, {memory}, bytes);
    } else {
      device_->queue().upload({box.data, static_cast<std::size_t>(bytes)}, {memory});
    }
  }
}

const Box& Executor::fit_device_output(std::size_t index, DType dtype, const Shape& shape) {
  Box& output = device_outputs_[index];
  if (!output.is_tensor() || output.dtype != dtype || output.shape != shape) {
    const Index bytes = element_count(shape) * width_of(dtype);
    require_allocatable(device_->accelerator(), bytes, "an output");
    output = Box::borrow(dtype, shape, bytes > 0 ? device_->accelerator().allocate_for_transfer(bytes) : nullptr);
  }
  return output;
}

const DeviceMemory* Executor::prepare_device_output(const Stage& stage, std::size_t index, const Plan::Output& output) {
  const SlotId slot = stage.outputs[index];
  Box& box = slots_[slot] = {};
  const Index bytes = element_count(output.shape) * width_of(output.dtype);
  if (bytes == 0 || output.known != nullptr) {
    std::copy_n(output.known, bytes, prepare_output(slot, output));
    return nullptr;
  }
  if (output.same_as_input >= 0) {
    box = slots_[stage.inputs[output.same_as_input]];
  } else if (output_of_slot_[slot] >= 0 && !device_outputs_.empty()) {
    box = fit_device_output(output_of_slot_[slot], output.dtype, output.shape);
  } else {
    using enum DeviceSession::Use;
    box.memory = device_->take(bytes, stage.planned->goes_to_host[index] ? Transfer : Resident);
  }
  box.dtype = output.dtype;
  box.shape = output.shape;
  return box.memory.get();
}

void Executor::run_on_device(const Stage& stage, const Plan& plan) {
  const Plan::OnDevice& layout = plan.on_device;
  std::vector<const DeviceMemory*>& bases = device_bases_;
  bases.assign(Plan::kFirstInputBase, nullptr);
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    Box& box = slots_[stage.inputs[i]];
    if (layout.reads_input[i] && !box.memory)
      transfer(Watcher::Direction::ToDevice, stage.inputs[i], [&] { device_->send(box); });
    bases.push_back(box.memory.get());
  }
  const std::size_t first_output = bases.size();
  for (std::size_t i = 0; i < stage.outputs.size(); ++i)
    bases.push_back(prepare_device_output(stage, i, plan.outputs[i]));
  for (std::size_t i = 0; i < layout.arenas.size(); ++i) bases.push_back(device_->arena(i, layout.arenas[i]));
  for (const auto& constant : layout.constants) bases.push_back(constant.get());
  device_arena_bytes_ = std::max(device_arena_bytes_, plan.arena_bytes);
  const DeviceMemory* scratch = plan.shared_scratch > 0 ? device_->scratch(plan.shared_scratch) : nullptr;

  const auto frame = [&] { return DeviceFrame(plan.locations, bases, scratch, device_->queue()); };
  for (const Step& step : plan.steps) {
    stop_if_due();
    try {
      const auto work = [&] { step.device_kernel->enqueue(frame()); };
      watcher_ != nullptr ? watcher_->step(step, work) : work();
    } catch (const Error& error) {
      fail("{}: {}", describe(stage.planned->graph.node(step.nodes[0])), error.what());
    }
  }
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    const ValueId source = plan.outputs[i].copy_from;
    if (source != kNoValue)
      device_->queue().copy(frame().place(source), {bases[first_output + i]}, slots_[stage.outputs[i]].byte_size());
  }
}

}  // namespace ulna
