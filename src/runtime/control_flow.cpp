// The Executor's side of graph/ops/control.hpp.
#include "graph/ops/control.hpp"
#include "graph/ops/custom.hpp"
#include "runtime/executor.hpp"

namespace ulna {
namespace {

/// A loop that never waits for its device would otherwise fill the queue without bound.
constexpr Index kMostTripsQueued = 256;

void set_scalar(Box& box, BlockPool& pool, DType dtype, Index value) {
  store_int(dtype, box.allocate(pool, dtype, {}), 0, value);
}

/// Adds `item` to a tensor that grows along its first axis.
void collect(Box& stack, const Box& item, Index trip, BlockPool& pool) {
  require(item.is_tensor(), "a value to collect is not a tensor");
  Shape shape = item.shape;
  shape.insert(0, trip);
  require(trip == 0 || (stack.dtype == item.dtype && stack.shape == shape),
          "a value to collect changes its type or shape, to {}", TensorType(item.dtype, item.shape));
  ++shape[0];
  const Index filled = trip * item.byte_size();
  check_tensor_bytes(filled + item.byte_size());
  if (trip == 0 || filled + item.byte_size() > stack.block.capacity()) {
    const Box before = stack;
    std::copy_n(before.data, filled, stack.allocate(pool, item.dtype, shape));
  }
  stack.shape = shape;
  std::memcpy(stack.block.data() + filled, item.data, item.byte_size());
}

/// What a loop that made no trip has collected. Sizes that only a trip would tell are 0.
void collect_nothing(Box& stack, const TensorType& item, BlockPool& pool) {
  Shape shape = {0};
  for (const Index dim : item.shape) shape.push_back(is_known(dim) ? dim : 0);
  stack.allocate(pool, item.dtype, shape);
}

/// SplitMix64.
std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

}  // namespace

void Executor::run_host(const Schedule& schedule, const Stage& stage) {
  const Node& node = schedule.graph->node(stage.node);
  const HostCall call{*schedule.graph, node, pool_, slots_, stage.inputs, stage.outputs};
  try {
    if (node.op.is<If>()) {
      run_if(call, stage);
    } else if (node.op.is<Loop>()) {
      run_loop(call, stage.bodies[0]);
    } else if (node.op.is<ReadState>()) {
      read_state(call);
    } else if (const auto* write = node.op.as<WriteState>()) {
      const Box& value = call.input(0);
      require(value.is_tensor(), "a variable can hold only a tensor");
      variables_.at(write->variable) = kept(value);
    } else if (node.op.is<NextSeed>()) {
      set_scalar(call.output(), pool_, DType::Int64, static_cast<Index>(next_random(seed_)));
    } else if (const auto* opaque = node.op.as<Opaque>()) {
      fail("{}", opaque->reason);
    } else {
      fetch(call.inputs);
      (node.op.is<Custom>() ? run_custom : run_sequence_op)(call);
    }
  } catch (const Error& error) {
    fail("{}: {}", describe(node), error.what());
  }
}

void Executor::read_state(const HostCall& call) {
  const int variable = call.node.op.as<ReadState>()->variable;
  const Box& value = variables_.at(variable);
  if (!value.is_tensor())
    fail("the variable {} is read before it is written", quote(program_->variables[variable].name));
  call.output() = value;
}

void Executor::run_if(const HostCall& call, const Stage& stage) {
  fetch(call.inputs.first(1));
  const Schedule& branch = stage.bodies[call.input(0).only_int("the condition") != 0 ? 0 : 1];
  for (std::size_t i = 0; i < branch.inputs.size(); ++i) slots_[branch.inputs[i]] = call.input(i + 1);
  run_schedule(branch);
  for (std::size_t i = 0; i < branch.outputs.size(); ++i) call.output(i) = slots_[branch.outputs[i]];
}

void Executor::run_loop(const HostCall& call, const Schedule& body) {
  const std::size_t carried = call.node.op.as<Loop>()->carried;
  fetch(call.inputs.first(2));
  const Index most_trips = call.has(0) ? call.input(0).only_int("the number of trips") : highest_of(DType::Int64);
  bool goes_on = !call.has(1) || call.input(1).only_int("the condition") != 0;
  // The node's outputs hold the carried values between trips, since a body may swap them.
  for (std::size_t i = 0; i < carried; ++i) call.output(i) = call.input(2 + i);
  for (std::size_t i = 2 + carried; i < body.inputs.size(); ++i) slots_[body.inputs[i]] = call.input(i);
  set_scalar(slots_[body.inputs[1]], pool_, DType::Bool, 1);
  Index trip = 0;
  for (; trip < most_trips && goes_on; ++trip) {
    count_loop_trip();
    stop_if_due();
    set_scalar(slots_[body.inputs[0]], pool_, DType::Int64, trip);
    for (std::size_t i = 0; i < carried; ++i) slots_[body.inputs[2 + i]] = call.output(i);
    run_schedule(body);
    fetch(std::span(body.outputs).first(call.has(1) ? 1 : 0), std::span(body.outputs).subspan(1 + carried));
    if (device_ && (trip + 1) % kMostTripsQueued == 0) device_->finish();
    goes_on = !call.has(1) || slots_[body.outputs[0]].only_int("the condition") != 0;
    for (std::size_t i = 0; i < carried; ++i) call.output(i) = slots_[body.outputs[1 + i]];
    for (std::size_t i = carried; i < call.outputs.size(); ++i)
      collect(call.output(i), slots_[body.outputs[1 + i]], trip, pool_);
  }
  for (std::size_t i = carried; trip == 0 && i < call.outputs.size(); ++i) {
    collect_nothing(call.output(i), body.graph->type(body.graph->outputs()[1 + i]), pool_);
  }
}

}  // namespace ulna
