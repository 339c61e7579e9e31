#include "runtime/executor.hpp"

#include "core/log.hpp"
#include "core/subnormals.hpp"

namespace ulna {
namespace {

void append_to_key(PlanCache::Key& key, const Box& box, bool with_values) {
  key.push_back(static_cast<Index>(box.dtype) << 8 | box.shape.size());
  key.insert(key.end(), box.shape.begin(), box.shape.end());
  if (!with_values) return;
  const std::size_t start = key.size();
  key.resize(start + ceil_div(box.byte_size(), sizeof(Index)));
  std::copy_n(box.data, box.byte_size(), reinterpret_cast<std::byte*>(key.data() + start));
}

}  // namespace

Executor::Executor(std::shared_ptr<const Program::Impl> program)
    : program_(std::move(program)),
      last_plans_(program_->context.planned_stages),
      thread_choices_(program_->context.planned_stages),
      output_of_slot_(program_->context.slots.size(), -1) {
  if (const Backend* backend = program_->backends.on_device()) use_queue(backend->accelerator()->make_queue());
  for (const Tensor& constant : program_->context.slots)
    slots_.push_back(constant ? Box::of_constant(constant) : Box{});
  const std::vector<SlotId>& outputs = program_->schedule.outputs;
  for (int i = 0; i < std::ssize(outputs); ++i) output_of_slot_[outputs[i]] = i;
  reset();
}

void Executor::reset() {
  variables_.resize(program_->variables.size());
  for (int variable = 0; variable < std::ssize(variables_); ++variable) reset_variable(variable);
  seed_ = program_->options.seed;
}

void Executor::reset_variable(int variable) {
  const ProgramCall call(*program_);
  const Tensor& initial = program_->variables.at(variable).initial;
  Box& box = variables_[variable] = initial ? Box::of_constant(initial) : Box{};
  if (!is_aligned(box.data, box.dtype)) box = box.copy(pool_);
}

void Executor::copy_variable(int variable, Executor& source) {
  const ProgramCall call(*program_);
  Box value = source.variables_.at(variable);
  if (value.is_only_on_device()) {
    source.run_and_finish([&] { source.device_->fetch(value, source.pool_); });
  }
  variables_.at(variable) = value.is_tensor() ? value.copy(pool_) : Box{};
}

Executor::Extent Executor::extent_of(const Tensor& tensor, std::size_t index) {
  const auto start = reinterpret_cast<std::uintptr_t>(tensor.data());
  return {start, index, start + (tensor ? tensor.byte_size() : 0)};
}

void Executor::separate_outputs(std::span<Tensor> outputs) {
  output_extents_.clear();
  output_extents_.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const Extent extent = extent_of(outputs[i], i); extent.start < extent.end) output_extents_.push_back(extent);
  }
  std::ranges::sort(output_extents_, {}, [](const Extent& extent) { return std::pair(extent.start, extent.index); });
  std::size_t kept = 0;
  for (Extent extent : output_extents_) {
    if (kept == 0 || output_extents_[kept - 1].end <= extent.start) {
      output_extents_[kept++] = extent;
      continue;
    }
    if (extent.index < output_extents_[kept - 1].index) std::swap(extent, output_extents_[kept - 1]);
    outputs[extent.index] = outputs[extent.index].clone();
  }
  output_extents_.resize(kept);
}

void Executor::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  outputs_ = outputs;
  device_outputs_ = {};
  if (device_) {
    run_and_finish([&] { run_from_host(inputs); });
    return;
  }
  const Team team(*program_->pool);
  team_ = &team;
  variables_before_ = variables_;
  try {
    run_from_host(inputs);
  } catch (...) {
    variables_.swap(variables_before_);
    throw;
  }
  variables_before_.clear();
  for (const auto* ends : {&program_->schedule.inputs, &program_->schedule.outputs}) {
    for (const SlotId slot : *ends) {
      if (slots_[slot].block) slots_[slot] = {};
    }
  }
}

void Executor::run_from_host(std::span<const Tensor> inputs) {
  const Schedule& schedule = program_->schedule;
  separate_outputs(outputs_);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Box& box = slots_[schedule.inputs[i]] = Box::borrow(inputs[i]);
    const Extent input = extent_of(inputs[i], i);
    const auto next = std::ranges::upper_bound(output_extents_, input.start, {}, &Extent::end);
    const bool is_overlapped = input.start < input.end && next != output_extents_.end() && next->start < input.end;
    if (is_overlapped || !is_aligned(box.data, box.dtype)) box = box.copy(pool_);
  }
  run_stages();
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Box& box = result(i);
    Tensor& output = fit_output(i, box.dtype, box.shape);
    if (box.is_only_on_device()) {
      transfer(Watcher::Direction::ToHost, schedule.outputs[i], [&] {
        device_->queue().download({box.memory.get()}, {static_cast<std::byte*>(output.data()), output.byte_size()});
      });
    } else if (output.data() != box.data) {
      std::memcpy(output.data(), box.data, box.byte_size());
    }
  }
}

void Executor::run_stages() {
  const FlushSubnormals flush(program_->flushes_subnormals);
  run_schedule(program_->schedule);
}

const Box& Executor::result(std::size_t index) const {
  const Box& box = slots_[program_->schedule.outputs[index]];
  if (!box.is_tensor()) fail("output {} is not a tensor", quote(program_->outputs[index].name));
  return box;
}

Tensor& Executor::fit_output(std::size_t index, DType dtype, const Shape& shape) {
  Tensor& output = outputs_[index];
  if (!output || output.dtype() != dtype || !std::ranges::equal(output.shape(), shape)) {
    output = uninitialized_tensor(dtype, shape);
  }
  return output;
}

void Executor::run_schedule(const Schedule& schedule) {
  for (const Stage& stage : schedule.stages) {
    if (stage.planned) {
      run_planned(stage);
    } else {
      stop_if_due();
      const auto work = [&] { run_host(schedule, stage); };
      watcher_ != nullptr ? watcher_->runtime_node(schedule, stage, slots_, work) : work();
    }
    for (const SlotId slot : stage.last_uses) slots_[slot] = {};
  }
}

const Plan& Executor::plan_for(const Stage& stage) {
  PlannedStage& planned = *stage.planned;
  key_.clear();
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    const Box& box = slots_[stage.inputs[i]];
    require(box.is_tensor(), "control flow gave a sequence or nothing where the graph expects a tensor");
    append_to_key(key_, box, planned.keyed[i]);
  }
  std::shared_ptr<const PlanCache::Entry>& last = last_plans_[planned.number];
  if (!last || last->key != key_) {
    last = planned.plans.get(key_, [&] { return new_plan(stage); });
    thread_choices_[planned.number] = {};
  }
  return last->plan;
}

Plan Executor::new_plan(const Stage& stage) const {
  const PlannedStage& planned = *stage.planned;
  std::vector<const Box*> inputs;
  inputs.reserve(stage.inputs.size());
  for (const SlotId slot : stage.inputs) inputs.push_back(&slots_[slot]);
  const PlanContext context{program_->weights, program_->pool->size(), *team_, planned.accelerator};
  Plan plan =
      make_plan(specialise(planned.graph, planned.placements, inputs, planned.keyed), planned.placements, context);
  log_at(LogLevel::Debug, "{}planned stage {} for new shapes: {} step(s), and an arena of {} bytes", program_->prefix,
         planned.number, plan.steps.size(), plan.arena_bytes);
  const std::string problem = program_->cache_problem();
  if (!problem.empty() && !program_->has_warned_of_cache.exchange(true))
    log_at(LogLevel::Warning, "{}the cache keeps nothing more: {}", program_->prefix, problem);
  return plan;
}

std::byte* Executor::prepare_output(SlotId slot, const Plan::Output& output) {
  if (output_of_slot_[slot] >= 0 && !outputs_.empty()) {
    Tensor& tensor = fit_output(output_of_slot_[slot], output.dtype, output.shape);
    if (is_aligned(tensor.data(), tensor.dtype())) {
      slots_[slot] = Box::borrow(tensor);
      return static_cast<std::byte*>(tensor.data());
    }
  }
  return slots_[slot].allocate(pool_, output.dtype, output.shape);
}

void Executor::run_planned(const Stage& stage) {
  if (device_) fetch(stage.planned->read_on_host);
  const Plan& plan = plan_for(stage);
  if (watcher_ != nullptr) watcher_->enter(stage, last_plans_[stage.planned->number], slots_);
  if (stage.planned->accelerator != nullptr) {
    run_on_device(stage, plan);
    return;
  }
  arena_.reserve(plan.arena_bytes);
  scratch_.reserve(checked_add(plan.shared_scratch, checked_mul(plan.thread_scratch, program_->pool->size())));
  bases_.assign(1, arena_.data());
  // No step writes through an input's base.
  for (const SlotId slot : stage.inputs) bases_.push_back(const_cast<std::byte*>(slots_[slot].data));
  const std::size_t first_output = bases_.size();
  for (std::size_t i = 0; i < stage.outputs.size(); ++i)
    bases_.push_back(prepare_output(stage.outputs[i], plan.outputs[i]));

  const Frame::Scratch scratch{scratch_.data(), scratch_.data() + plan.shared_scratch, plan.thread_scratch};
  ThreadChoice& choice = thread_choices_[stage.planned->number];
  const bool has_choice = team_->size() > 1;
  const auto now = [is_timed = has_choice && choice.is_on_trial()] {
    return is_timed ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  };
  const Team alone(team_->deadline());
  const Frame frame(plan.locations, bases_, scratch, choice.works_alone() ? alone : *team_);
  const auto start = now();
  for (const Step& step : plan.steps) {
    stop_if_due();
    try {
      const auto work = [&] { step.kernel->run(frame); };
      watcher_ != nullptr ? watcher_->step(step, work) : work();
    } catch (const Error& error) {
      fail("{}: {}", describe(stage.planned->graph.node(step.nodes[0])), error.what());
    }
  }
  if (has_choice) choice.record(now() - start);
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    const ValueId source = plan.outputs[i].copy_from;
    if (source != kNoValue)
      std::memcpy(bases_[first_output + i], frame.read(source), slots_[stage.outputs[i]].byte_size());
  }
}

}  // namespace ulna
