// The functions of ulna/opencl.hpp.
#include "backends/opencl/driver/interop.hpp"
#include "runtime/opencl_tensor.hpp"
#include "runtime/runner.hpp"

namespace ulna::opencl {
namespace {

/// Empty if the tensor can serve, else what is wrong with it.
std::string_view flaw_of(const Tensor& tensor, const Driver& driver, Access access) {
  if (!tensor) return "is missing";
  if (tensor.impl().memory && tensor.impl().context != native_context(driver))
    return "belongs to another OpenCL context. Compile the Programs that share it with the same context";
  if (access == Access::ReadWrite && !tensor.impl().is_writable) return "is read-only. Give memory that can be written";
  return {};
}

Box box_of(const Tensor& tensor) { return Box::borrow(tensor.dtype(), tensor.shape(), tensor.impl().memory); }

bool overlaps_any(const Tensor& tensor, std::span<const Tensor> outputs, std::span<const Box> kept) {
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i].memory && tensor.impl().overlaps(outputs[i].impl())) return true;
  }
  return false;
}

void describe_call(Runner::Impl& runner, const Driver& driver, std::span<const Tensor> inputs,
                   std::span<const Tensor> outputs) {
  Executor::DeviceCall& call = runner.device_call;
  runner.check_counts(inputs.size(), outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string_view flaw = outputs[i] ? flaw_of(outputs[i], driver, Access::ReadWrite) : "";
    if (!flaw.empty()) fail("output {} {}", quote(runner.program.outputs[i].name), flaw);
    const bool is_kept = outputs[i] && !overlaps_any(outputs[i], outputs, call.outputs);
    call.outputs.push_back(is_kept ? box_of(outputs[i]) : Box{});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string_view flaw = flaw_of(inputs[i], driver, Access::Read);
    if (!flaw.empty()) fail("input {} {}", quote(runner.program.inputs[i].name), flaw);
    runner.check_input(i, inputs[i].dtype(), inputs[i].shape());
    call.inputs.push_back(box_of(inputs[i]));
    call.is_overlapped.push_back(overlaps_any(inputs[i], outputs, call.outputs));
  }
}

bool is_in(const Box& box, const Tensor& tensor) {
  return tensor && box.memory == tensor.impl().memory && box.dtype == tensor.dtype() &&
         std::ranges::equal(box.shape, tensor.shape());
}

void run_call(Runner::Impl& runner, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Driver& driver = driver_of(runner.program);
  describe_call(runner, driver, inputs, outputs);
  Executor& executor = runner.executor;
  Executor::DeviceCall& call = runner.device_call;
  executor.run_and_finish([&] {
    for (const Tensor& input : inputs) input.impl().show_to_device(*executor.queue());
    executor.enqueue(call);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_in(call.outputs[i], outputs[i])) outputs[i].impl().show_to_host(*executor.queue());
    }
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!is_in(call.outputs[i], outputs[i])) outputs[i] = adopt(driver, call.outputs[i]);
  }
}

}  // namespace

_cl_context* context_of(const Program& program) { return native_context(driver_of(program.impl())); }

_cl_device_id* device_of(const Program& program) { return native_device(driver_of(program.impl())); }

_cl_command_queue* queue_of(Runner& runner) {
  driver_of(runner.impl().program);
  return native_queue(*runner.impl().executor.queue());
}

Runner make_runner(const Program& program, _cl_command_queue* queue) {
  std::unique_ptr<DeviceQueue> wrapped = wrap_queue(driver_of(program.impl()), queue);
  Runner runner(program);
  runner.impl().executor.use_queue(std::move(wrapped));
  return runner;
}

void run(Runner& runner, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Runner::Impl& impl = runner.impl();
  // However the call ends, the Runner holds none of the caller's memory afterwards.
  const auto clear = [](Executor::DeviceCall* call) {
    call->inputs.clear();
    call->is_overlapped.clear();
    call->outputs.clear();
  };
  const std::unique_ptr<Executor::DeviceCall, decltype(clear)> clearer(&impl.device_call, clear);
  impl.call([&] { run_call(impl, inputs, outputs); });
}

void upload(Runner& runner, const ulna::Tensor& from, Tensor& to) {
  const std::string_view flaw = flaw_of(to, driver_of(runner.impl().program), Access::ReadWrite);
  require(flaw.empty(), "the tensor to upload into {}", flaw);
  require(static_cast<bool>(from), "the tensor to upload is missing");
  if (from.dtype() != to.dtype() || from.shape() != to.shape())
    fail("cannot upload a {} into a {}", TensorType(from.dtype(), from.shape()), TensorType(to.dtype(), to.shape()));
  if (!to.impl().memory) return;
  Executor& executor = runner.impl().executor;
  executor.run_and_finish([&] {
    executor.queue()->upload({static_cast<const std::byte*>(from.data()), from.byte_size()}, {to.impl().memory.get()});
    to.impl().show_to_host(*executor.queue());
  });
}

ulna::Tensor download(Runner& runner, const Tensor& from) {
  const std::string_view flaw = flaw_of(from, driver_of(runner.impl().program), Access::Read);
  require(flaw.empty(), "the tensor to download {}", flaw);
  ulna::Tensor to = uninitialized_tensor(from.dtype(), from.shape());
  if (!from.impl().memory) return to;
  Executor& executor = runner.impl().executor;
  executor.run_and_finish([&] {
    from.impl().show_to_device(*executor.queue());
    executor.queue()->download({from.impl().memory.get()}, {static_cast<std::byte*>(to.data()), to.byte_size()});
  });
  return to;
}

}  // namespace ulna::opencl
