#include "kernel.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "basics/types.hpp"
#include "model_writer.hpp"
#include "runtime/debug.hpp"
#include "ulna/graph.hpp"

namespace ulna::delegate {
namespace {

using litert::Allocation;
using litert::items;

bool is_fixed(const TensorInfo& info) { return info.shape && std::ranges::none_of(*info.shape, &Dimension::dynamic); }

bool has_shape(const litert::Tensor& tensor, const TensorInfo& info) {
  return is_fixed(info) && std::ranges::equal(items(tensor.shape), *info.shape, {}, {}, &Dimension::size);
}

void resize(litert::Context& context, litert::Tensor& tensor, const std::vector<std::int64_t>& shape) {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size > INT_MAX; }))
    compat::fail<Error>("an output is too large for LiteRT");
  check(context.resize_tensor(&context, &tensor, litert::make_ints(shape).release()), "resize an output");
}

/// LiteRT may move a buffer between any two runs, but seldom does.
void keep_in_view(const litert::Tensor& tensor, const TensorInfo& info, Tensor& view) {
  if (!has_shape(tensor, info) || (tensor.data == nullptr && tensor.bytes > 0))
    compat::fail<Error>("tensor ", compat::quote(info.name), " is not allocated. Allocate the tensors first");
  if (!view || view.data() != tensor.data) view = Tensor::view(info.dtype, compat::sizes_of(info), tensor.data);
}

/// Makes every tensor that has a name an output too.
std::vector<compat::Probe> add_probes(const Model& model, Options& options) {
  std::vector<compat::Probe> probes;
  for (const TensorInfo& output : model.outputs()) options.outputs.push_back(output.name);
  for (const GraphInfo::Value& value : graph_of(model).values) {
    if (value.constant || value.info.name.empty() || !value.info.shape || !compat::is_expressible(value.info)) continue;
    options.outputs.push_back(value.info.name);
    probes.push_back({compat::new_guid(), value.info.name, 0});
  }
  return probes;
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const Settings> settings, Piece piece)
    : settings_(std::move(settings)), piece_(std::move(piece)) {
  const armnnDelegate::DelegateOptions& given = settings_->given;
  profiler_.EnableProfiling(given.GetInternalProfilingState() || given.GetOptimizerOptions().GetProfilingEnabled());
  profiler_.EnableNetworkDetailsToStdOut(given.GetInternalProfilingDetail());
}

Kernel::~Kernel() {
  try {
    if (profiler_.IsProfilingEnabled()) profiler_.Print(std::cout);
  } catch (const std::exception& error) {
    ARMNN_LOG(error) << "the profile could not be printed: " << error.what();
  }
}

bool Kernel::is_compiled_for(const litert::Context& context) const {
  const auto fits = [&](int index, const TensorInfo& info) { return has_shape(context.tensors[index], info); };
  return runner_ && recommended_threads_ == context.recommended_threads &&
         std::ranges::equal(piece_.inputs, program_->inputs(), fits);
}

void Kernel::compile_for(const litert::Context& context) {
  runner_.reset();
  program_.reset();
  recommended_threads_ = context.recommended_threads;
  Options options = settings_->options;
  // To LiteRT 0 means no threads besides the caller's, and -1 that it is free to choose.
  if (options.threads == 0 && recommended_threads_ >= 0) options.threads = std::max(recommended_threads_, 1);
  const Model model = model_of(context, piece_, options);
  const armnn::OptimizerOptionsOpaque& optimizer = settings_->given.GetOptimizerOptions();
  if (optimizer.GetDebugEnabled() || optimizer.GetDebugToFileEnabled()) probes_ = add_probes(model, options);
  program_ = compile(model, options);
  inputs_.assign(piece_.inputs.size(), {});
  outputs_.assign(program_->outputs().size(), {});
  runner_.emplace(*program_);
  ARMNN_LOG(info) << "the delegate compiled " << piece_.nodes.size() << " node(s) for " << options.backends[0]
                  << " with " << program_->threads() << " thread(s)";
}

void Kernel::prepare(litert::Context& context) {
  if (!is_compiled_for(context)) compile_for(context);
  for (std::size_t i = 0; i < piece_.outputs.size(); ++i) {
    litert::Tensor& tensor = context.tensors[piece_.outputs[i]];
    const TensorInfo& info = program_->outputs()[i];
    // If the node that we replaced was prepared, later ones would expect this tensor's values before the run.
    if (tensor.allocation == Allocation::Prepared) tensor.allocation = Allocation::Dynamic;
    if (is_fixed(info)) {
      resize(context, tensor, compat::sizes_of(info));
    } else if (tensor.allocation != Allocation::Dynamic) {
      tensor.allocation = Allocation::Dynamic;
      tensor.data = nullptr;
    }
  }
}

void Kernel::run() {
  if (!profiler_.IsProfilingEnabled()) return runner_->run(inputs_, outputs_);
  const double start = compat::microseconds_now();
  const auto steps = run_timed(*runner_, inputs_, outputs_);
  profiler_.record_run({.inputs = start, .outputs = start, .start = start, .end = compat::microseconds_now()}, steps);
}

void Kernel::invoke(litert::Context& context) {
  if (!runner_) compat::fail<Error>("the delegate is not prepared. Allocate the tensors first");
  for (std::size_t i = 0; i < piece_.inputs.size(); ++i)
    keep_in_view(context.tensors[piece_.inputs[i]], program_->inputs()[i], inputs_[i]);
  for (std::size_t i = 0; i < piece_.outputs.size(); ++i) {
    litert::Tensor& tensor = context.tensors[piece_.outputs[i]];
    const TensorInfo& info = program_->outputs()[i];
    if (!is_fixed(info)) continue;
    // LiteRT may free or resize such a buffer after its last use.
    if (tensor.allocation == Allocation::Dynamic && (tensor.data == nullptr || !has_shape(tensor, info)))
      resize(context, tensor, compat::sizes_of(info));
    keep_in_view(tensor, info, outputs_[i]);
  }
  run();

  for (std::size_t i = 0; i < piece_.outputs.size(); ++i) {
    litert::Tensor& tensor = context.tensors[piece_.outputs[i]];
    const Tensor& result = outputs_[i];
    if (!is_fixed(program_->outputs()[i])) resize(context, tensor, result.shape());
    if (result.byte_size() != tensor.bytes) compat::fail<Error>("an output does not have the size that was planned");
    if (result.data() != tensor.data && tensor.bytes > 0) std::memcpy(tensor.data, result.data(), tensor.bytes);
  }
  const auto& callback = settings_->given.GetDebugCallbackFunction();
  for (std::size_t i = piece_.outputs.size(); const compat::Probe& probe : probes_) {
    compat::show(probe, program_->outputs()[i], outputs_[i], callback ? callback.value() : nullptr,
                 settings_->given.GetOptimizerOptions().GetDebugToFileEnabled());
    ++i;
  }
}

}  // namespace ulna::delegate
