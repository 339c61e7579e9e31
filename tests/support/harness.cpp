#include "support/harness.hpp"

#include <cmath>
#include <cstdlib>

#include "backends/cpu/isa.hpp"
#include "runtime/api.hpp"

namespace ulna::test {
namespace {

/// Caps the instruction set of the Programs that are compiled while it lives.
class IsaCap {
 public:
  explicit IsaCap(cpu::Isa isa) { setenv("ULNA_ISA", std::string(cpu::name_of(isa)).c_str(), 1); }
  IsaCap(const IsaCap&) = delete;
  IsaCap& operator=(const IsaCap&) = delete;
  ~IsaCap() { unsetenv("ULNA_ISA"); }
};

bool same_bytes(const Tensor& a, const Tensor& b) { return std::memcmp(a.data(), b.data(), a.byte_size()) == 0; }

}  // namespace

Ints Random::permutation(int rank) {
  Ints order;
  for (int axis = 0; axis < rank; ++axis) order.insert(between(0, axis), axis);
  return order;
}

Tensor Random::tensor(const Element& element, const Shape& shape) {
  if (is_float(element.dtype)) return reals(shape, -1, 1, element.dtype);
  const Index limit = element.quant ? 1 << 15 : 100;
  std::vector<Index> values(element_count(shape));
  for (Index& value : values)
    value = between(std::max(-limit, lowest_of(element.dtype)), std::min(limit, highest_of(element.dtype)));
  return tensor_of_ints(element.dtype, shape, values);
}

Tensor Random::reals(const Shape& shape, double lo, double hi, DType dtype) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = real(lo, hi);
  return tensor_of_reals(dtype, shape, values);
}

Element Random::bytes(DType dtype, double range) {
  const auto scale = static_cast<float>(range * real(0.7, 1.4) / 128);
  return {dtype, per_tensor(scale, static_cast<std::int32_t>(between(lowest_of(dtype), highest_of(dtype))))};
}

Net::Net(std::uint64_t seed, Arithmetic arithmetic) : Net(std::make_unique<Graph>(), seed, arithmetic) {}

Net::Net(std::unique_ptr<Graph> graph, std::uint64_t seed, Arithmetic arithmetic)
    : Builder(*graph, arithmetic), random(seed), owned_(std::move(graph)) {}

ValueId Net::dynamic_input(const Shape& shape, const Element& element) {
  inputs.push_back(random.tensor(element, shape));
  return graph().add_input({element, unknown_shape(shape.size())});
}

Model Net::model(const std::vector<ValueId>& outputs, std::vector<Variable> variables) const {
  Entry entry;
  entry.graph = graph();
  entry.graph.set_outputs(outputs);
  for (std::size_t i = 0; i < graph().inputs().size(); ++i) entry.input_names.push_back(fmt::format("x{}", i));
  // A copy of a long name allocates, which a test can see.
  for (std::size_t i = 0; i < outputs.size(); ++i)
    entry.output_names.push_back(fmt::format("the output numbered {}", i));
  auto impl = std::make_shared<Model::Impl>();
  impl->data.entries.push_back(std::move(entry));
  impl->data.variables = std::move(variables);
  return Model(std::move(impl));
}

testing::AssertionResult is_close(const Tensor& got, const Tensor& want, const Tolerance& tolerance, bool quantized) {
  const TensorType got_type(got.dtype(), got.shape());
  const TensorType type(want.dtype(), want.shape());
  if (got_type.dtype != type.dtype || got_type.shape != type.shape) {
    return testing::AssertionFailure() << fmt::format("got {}, want {}", got_type, type);
  }
  const std::vector<double> a = to_reals(type, got.data());
  const std::vector<double> b = to_reals(type, want.data());
  double largest = 0;
  for (const double value : b) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (Index i = 0; i < std::ssize(a); ++i) {
    const double room = quantized
                            ? static_cast<double>(tolerance.steps)
                            : tolerance.absolute + tolerance.of_largest * largest + tolerance.relative * std::abs(b[i]);
    const bool close = is_float(type.dtype) || quantized
                           ? a[i] == b[i] || (std::isfinite(b[i]) && std::abs(a[i] - b[i]) <= room) ||
                                 (std::isnan(a[i]) && std::isnan(b[i]))
                           : load_int(type.dtype, got.data(), i) == load_int(type.dtype, want.data(), i);
    if (!close)
      return testing::AssertionFailure() << fmt::format("element {} of {} is {}, want {}", i, type, a[i], b[i]);
  }
  return testing::AssertionSuccess();
}

void for_each_isa(FunctionRef<void(std::string_view)> action) {
  for (const cpu::Isa isa : cpu::available_isas()) {
    const IsaCap cap(isa);
    action(cpu::name_of(isa));
  }
}

std::vector<Tensor> run_reference(const Model& model, const std::vector<Tensor>& inputs) {
  return Runner(compile(model, {.backends = {"ref"}, .threads = 1, .optimize = false})).run(inputs);
}

testing::AssertionResult matches_reference(const Model& model, const std::vector<Tensor>& inputs,
                                           const Tolerance& tolerance) {
  const std::vector<Tensor> want = run_reference(model, inputs);
  const std::vector<TensorInfo> infos = model.outputs();
  const bool takes_floats = std::ranges::any_of(inputs, [](const Tensor& input) { return is_float(input.dtype()); });
  std::vector<Tensor> first;
  for (const cpu::Isa isa : cpu::available_isas()) {
    const IsaCap cap(isa);
    const auto run = [&](int threads) {
      return Runner(compile(model, {.fallback = false, .threads = threads})).run(inputs);
    };
    const std::vector<Tensor> got = run(1);
    const std::vector<Tensor> threaded = run(3);
    if (first.empty()) first = got;
    for (std::size_t i = 0; i < want.size(); ++i) {
      const auto failure = [&] { return testing::AssertionFailure() << cpu::name_of(isa) << ", output " << i << ": "; };
      if (const auto close = is_close(got[i], want[i], tolerance, !infos[i].scales.empty()); !close)
        return failure() << close.message();
      if (!same_bytes(got[i], threaded[i])) return failure() << "3 threads give other bytes than 1";
      if (!takes_floats && !is_float(got[i].dtype()) && !same_bytes(got[i], first[i])) {
        return failure() << "other bytes than the portable kernels give";
      }
    }
  }
  return testing::AssertionSuccess();
}

std::string steps_of(const Net& net, const std::vector<ValueId>& outputs) {
  const Program program = compile(net.model(outputs), {.threads = 1});
  const Schedule& schedule = program.impl().schedule;
  const Stage& stage = schedule.stages.at(0);
  std::vector<Box> boxes;
  for (const Tensor& input : net.inputs) boxes.push_back(Box::borrow(input));
  std::vector<const Box*> inputs;
  for (const SlotId slot : stage.inputs)
    inputs.push_back(&boxes.at(std::ranges::find(schedule.inputs, slot) - schedule.inputs.begin()));
  const PlannedStage& planned = *stage.planned;
  const Plan plan = make_plan(specialise(planned.graph, planned.placements, inputs, planned.keyed), planned.placements,
                              {program.impl().weights, 1, Team()});
  std::string names;
  for (const Step& step : plan.steps) names += fmt::format("{}{}", names.empty() ? "" : ", ", step.name);
  return names;
}

std::string error_of(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace ulna::test
