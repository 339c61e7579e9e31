#include "runtime/session.hpp"

#include <algorithm>
#include <cstring>
#include <iomanip>

#include "basics/types.hpp"
#include "runtime/debug.hpp"

namespace ulna::compat {
namespace {

const char* word_for(const Side& side) { return side.is_output ? "output" : "input"; }

}  // namespace

std::size_t Side::port_of(armnn::LayerBindingId binding) const {
  const auto found = std::ranges::find(ports, binding, &Port::binding);
  if (found == ports.end()) fail("the network has no ", word_for(*this), " with the binding id ", binding);
  return found - ports.begin();
}

Buffer Side::buffer_of(armnn::LayerBindingId binding, const armnn::TensorInfo& info, const void* data) const {
  const std::size_t port = port_of(binding);
  const armnn::TensorInfo& wanted = ports[port].info;
  // Whether an output whose shape depends on data has room is known only after the run.
  const std::size_t bytes = info.GetNumBytes(), needed = is_known(wanted.GetShape()) ? wanted.GetNumBytes() : 0;
  if (dtype_of(info.GetDataType()) != dtype_of(wanted.GetDataType()) || bytes < needed ||
      (bytes > needed && !is_output)) {
    fail(word_for(*this), " ", binding, " is ", describe(wanted), ", but the tensor for it is ", describe(info));
  }
  if (data == nullptr && bytes > 0) fail("the memory for ", word_for(*this), " ", binding, " is a null pointer");
  return {port, const_cast<void*>(data), bytes, true};
}

void Session::Allocate() {
  const std::scoped_lock lock(mutex_);
  if (runner_) return;
  const Compiled& compiled = network_->compiled;
  inputs_ = {std::vector<Buffer>(compiled.inputs.size()), std::vector<Tensor>(compiled.inputs.size())};
  outputs_ = {std::vector<Buffer>(compiled.outputs.size()), std::vector<Tensor>(compiled.program->outputs().size())};
  runner_.emplace(*compiled.program);
}

void Session::Free() {
  const std::scoped_lock lock(mutex_);
  runner_.reset();
  inputs_ = outputs_ = {};
}

bool Session::IsAllocated() {
  const std::scoped_lock lock(mutex_);
  return runner_.has_value();
}

template <class Tensors>
void Session::bind(const Side& side, const Tensors& given, const std::vector<unsigned>& imported, Bound& bound) {
  std::ranges::fill(bound.buffers, Buffer());
  for (const auto& [binding, tensor] : given) {
    const Buffer buffer = side.buffer_of(binding, tensor.GetInfo(), tensor.GetMemoryArea());
    if (std::exchange(bound.buffers[buffer.port], buffer).is_given)
      fail(word_for(side), " ", binding, " is given twice");
  }
  // Callers pass a tensor and its imported id together, and then the id counts.
  for (const unsigned id : imported) {
    const std::scoped_lock lock(network_->mutex);
    const auto found = side.imported.find(id);
    if (found == side.imported.end()) fail("no imported ", word_for(side), " has the id ", id);
    bound.buffers[found->second.port] = found->second;
  }

  const Program& program = *network_->compiled.program;
  for (std::size_t i = 0; i < bound.buffers.size(); ++i) {
    const Buffer& buffer = bound.buffers[i];
    if (!buffer.is_given) fail("no tensor is given for ", word_for(side), " ", side.ports[i].binding);
    if (bound.tensors[i] && bound.tensors[i].data() == buffer.data) continue;
    const TensorInfo& info = (side.is_output ? program.outputs() : program.inputs())[i];
    std::vector<std::int64_t> sizes = sizes_of(info);
    const armnn::TensorShape& declared = side.ports[i].info.GetShape();
    if (std::ranges::count(sizes, -1) > 0) {
      // The Runner makes a tensor for such an output.
      if (!is_known(declared)) continue;
      sizes = sizes_of(declared);
    }
    Tensor view = Tensor::view(info.dtype, std::move(sizes), buffer.data);
    if (view.byte_size() > buffer.bytes)
      fail(word_for(side), " ", side.ports[i].binding, " needs ", view.byte_size(), " bytes, but has ", buffer.bytes);
    bound.tensors[i] = std::move(view);
  }
}

/// Copies the outputs that the Runner could not leave in the caller's buffers.
void Session::deliver_outputs() {
  for (const Buffer& buffer : outputs_.buffers) {
    const Tensor& result = outputs_.tensors[buffer.port];
    if (result.data() == buffer.data || result.size() == 0) continue;
    if (result.byte_size() > buffer.bytes) {
      fail<Error>("output ", network_->compiled.outputs[buffer.port].binding, " came to ", result.byte_size(),
                  " bytes, but its tensor has room for ", buffer.bytes);
    }
    std::memcpy(buffer.data, result.data(), result.byte_size());
  }
}

armnn::Status Session::run(const armnn::InputTensors& inputs, const armnn::OutputTensors& outputs,
                           const std::vector<unsigned>& imported_inputs,
                           const std::vector<unsigned>& imported_outputs) try {
  const std::scoped_lock lock(mutex_);
  const Compiled& compiled = network_->compiled;
  Allocate();
  Profiler::Moments moments{.inputs = microseconds_now()};
  bind(network_->inputs, inputs, imported_inputs, inputs_);
  moments.outputs = microseconds_now();
  bind(network_->outputs, outputs, imported_outputs, outputs_);
  if (compiled.resets_state) runner_->reset();

  moments.start = microseconds_now();
  const bool is_profiled = compiled.profiler->IsProfilingEnabled();
  std::vector<StepTime> steps;
  if (is_profiled) {
    steps = run_timed(*runner_, inputs_.tensors, outputs_.tensors);
  } else {
    runner_->run(inputs_.tensors, outputs_.tensors);
  }
  deliver_outputs();
  moments.end = microseconds_now();
  if (is_profiled) compiled.profiler->record_run(moments, steps);
  ARMNN_LOG(info) << "Execution time: " << std::fixed << std::setprecision(2) << (moments.end - moments.inputs) / 1e3
                  << " ms.";

  if (compiled.probes.empty()) return armnn::Status::Success;
  const armnn::DebugCallbackFunction callback = (std::scoped_lock(network_->mutex), network_->callback);
  const std::vector<Tensor> results = outputs_.tensors;
  for (std::size_t i = compiled.outputs.size(); const Probe& probe : compiled.probes) {
    show(probe, compiled.program->outputs()[i], results[i], callback, compiled.debugs_to_files);
    ++i;
  }
  return armnn::Status::Success;
} catch (const Error& error) {
  ARMNN_LOG(error) << "network " << id_ << " failed: " << error.what();
  return armnn::Status::Failure;
}

}  // namespace ulna::compat
