#include "diagnosis/recorder.hpp"

namespace ulna::diagnosis {
namespace {

std::vector<TensorType> tensor_types(std::span<const SlotId> ids, std::span<const Box> slots) {
  std::vector<TensorType> types;
  for (const SlotId id : ids) {
    if (id != kNoSlot && slots[id].is_tensor()) types.emplace_back(slots[id].dtype, slots[id].shape);
  }
  return types;
}

}  // namespace

std::span<const Recorder::Event> Recorder::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Executor& executor = runner_.impl().executor;
  events_.clear();
  executor.watch(this);
  stopwatch_.lap_ms();
  try {
    runner_.run(inputs, outputs);
  } catch (...) {
    executor.watch(nullptr);
    throw;
  }
  executor.watch(nullptr);
  return events_;
}

Recorder::SeenPlan Recorder::see(const Stage& stage, const std::shared_ptr<const PlanCache::Entry>& entry,
                                 std::span<const Box> slots) {
  SeenPlan seen{&stage, entry, tensor_types(stage.inputs, slots), {}, static_cast<int>(pieces_.size())};
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    const Box& box = slots[stage.inputs[i]];
    Tensor& values = seen.input_values.emplace_back();
    if (!stage.planned->keyed[i]) continue;
    values = uninitialized_tensor(box.dtype, box.shape);
    std::copy_n(box.data, box.byte_size(), static_cast<std::byte*>(values.data()));
  }
  return seen;
}

void Recorder::enter(const Stage& stage, const std::shared_ptr<const PlanCache::Entry>& entry,
                     std::span<const Box> slots) {
  std::map<PlanCache::Key, SeenPlan>& plans = plans_[stage.planned->number];
  auto found = plans.find(entry->key);
  if (found == plans.end()) {
    found = plans.emplace(entry->key, see(stage, entry, slots)).first;
    for (const Step& step : entry->plan.steps) pieces_.push_back({.plan = &found->second, .step = &step});
  }
  next_step_ = found->second.first_piece;
}

void Recorder::step(const Step& step, Work work) {
  const double start = stopwatch_.ms();
  double device_ms = 0;
  if (step.device_kernel) {
    device_ms = 1000 * queue().time(work);
  } else {
    work();
  }
  const double host_ms = stopwatch_.ms() - start;
  events_.push_back({next_step_++, start, step.device_kernel ? device_ms : host_ms});
  accounted_ms_ += host_ms;
}

void Recorder::transfer(Direction direction, SlotId slot, const Box& box, Work work) {
  const auto [found, is_new] = transfers_.try_emplace({direction, slot, box.byte_size()}, pieces_.size());
  if (is_new) {
    const TensorType type(box.dtype, box.shape);
    pieces_.push_back({.direction = direction, .slot = slot, .inputs = {type}, .outputs = {type}});
  }
  queue().finish();
  const double start = stopwatch_.ms();
  work();
  queue().finish();
  events_.push_back({found->second, start, stopwatch_.ms() - start});
  accounted_ms_ += events_.back().ms;
}

void Recorder::runtime_node(const Schedule& schedule, const Stage& stage, std::span<const Box> slots, Work work) {
  const double accounted_before = accounted_ms_;
  const double start = stopwatch_.ms();
  work();
  const double own_ms = std::max(0.0, stopwatch_.ms() - start - (accounted_ms_ - accounted_before));
  const auto [found, is_new] = runtime_nodes_.try_emplace(&stage, pieces_.size());
  if (is_new) {
    pieces_.push_back({.schedule = &schedule,
                       .stage = &stage,
                       .inputs = tensor_types(stage.inputs, slots),
                       .outputs = tensor_types(stage.outputs, slots)});
  }
  events_.push_back({found->second, stopwatch_.ms() - own_ms, own_ms});
  accounted_ms_ += own_ms;
}

}  // namespace ulna::diagnosis
