#include "runtime/runner.hpp"

namespace ulna {
namespace {

std::string names_of(const std::vector<TensorInfo>& infos) {
  std::string names;
  for (const TensorInfo& info : infos) names += (names.empty() ? "" : ", ") + quote(info.name);
  return names;
}

}  // namespace

void Runner::Impl::call(FunctionRef<void()> run) const {
  const ProgramCall settings(program);
  try {
    run();
  } catch (const Executor::Interruption&) {
    throw Cancelled(program.prefix + "the run was cancelled");
  } catch (const Error& error) {
    fail("{}{}", program.prefix, error.what());
  }
}

void Runner::Impl::check_counts(std::size_t inputs, std::size_t outputs) const {
  if (inputs != program.inputs.size())
    fail("the model takes {} input(s) ({}), but got {}", program.inputs.size(), names_of(program.inputs), inputs);
  require(outputs == program.outputs.size(), "the model has {} output(s), but there is room for {}",
          program.outputs.size(), outputs);
}

void Runner::Impl::check_input(std::size_t index, DType dtype, const std::vector<Index>& sizes) const {
  const Graph& graph = *program.schedule.graph;
  const std::string& name = program.inputs[index].name;
  const TensorType& wanted = graph.type(graph.inputs()[index]);
  if (dtype != wanted.dtype) fail("input {} is {}, but the model takes {}", quote(name), dtype, wanted.dtype);
  const Shape shape = sizes;
  if (wanted.ranked && !may_equal(shape, wanted.shape)) {
    fail("input {} has the shape {}, but the model takes {}{}", quote(name), shape, wanted.shape,
         shape.size() == wanted.rank() ? ". To try another size, set it with --shape (Options::shapes)" : "");
  }
}

Runner::Runner(const Program& program) : impl_(std::make_unique<Impl>(program)) {}
Runner::Runner(Runner&& other) noexcept = default;
Runner& Runner::operator=(Runner&& other) noexcept = default;
Runner::~Runner() = default;

void Runner::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const Program::Impl& program = impl_->program;
  impl_->call([&] {
    impl_->check_counts(inputs.size(), outputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i]) fail("input {} is missing", quote(program.inputs[i].name));
      impl_->check_input(i, inputs[i].dtype(), inputs[i].shape());
    }
    impl_->executor.run(inputs, outputs);
  });
}

std::vector<Tensor> Runner::run(const std::vector<Tensor>& inputs) {
  std::vector<Tensor> outputs(impl_->program.outputs.size());
  run(inputs, outputs);
  return outputs;
}

std::map<std::string, Tensor> Runner::run(const std::map<std::string, Tensor>& inputs) {
  const Program::Impl& program = impl_->program;
  std::vector<Tensor> ordered(program.inputs.size());
  for (const auto& [name, tensor] : inputs) {
    const auto found = std::ranges::find(program.inputs, name, &TensorInfo::name);
    if (found == program.inputs.end()) {
      fail("{}no input is named {}. The model takes {}", program.prefix, quote(name), names_of(program.inputs));
    }
    ordered[found - program.inputs.begin()] = tensor;
  }
  std::vector<Tensor> outputs = run(ordered);
  std::map<std::string, Tensor> named;
  for (std::size_t i = 0; i < outputs.size(); ++i) named.emplace(program.outputs[i].name, std::move(outputs[i]));
  return named;
}

void Runner::cancel_when(std::function<bool()> is_cancelled) { impl_->executor.cancel_when(std::move(is_cancelled)); }

void Runner::reset() { impl_->executor.reset(); }

std::size_t Runner::arena_bytes() const { return impl_->executor.arena_bytes(); }

}  // namespace ulna
