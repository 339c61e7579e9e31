// Measures what Arm NN's API adds to a run. The two APIs take turns, on the same input, and must agree on the outputs.
// Where weights and arenas happen to lie moves the time by some per cent, so all is loaded anew many times, and a
// second Program of Ulna's own is the control.
//
//   ulna-bench-compat MODEL.tflite [THREADS [SECONDS]]
#include <algorithm>
#include <armnn/ArmNN.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>
#include <ulna/ulna.hpp>

namespace {

using Clock = std::chrono::steady_clock;

/// Each API has its own threads and weights. A turn is long enough for the other's threads to fall asleep, and its
/// first runs, which fill the caches, do not count.
constexpr int kWarmingRuns = 3, kTimedRuns = 8;
constexpr int kLoads = 24;

/// For each turn: the time through Ulna's API, through Arm NN's, and of the control.
using Turns = std::vector<std::array<double, 3>>;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double median_ms(const auto& run) {
  std::vector<double> times;
  for (int i = -kWarmingRuns; i < kTimedRuns; ++i) {
    const Clock::time_point start = Clock::now();
    run();
    if (i >= 0) times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  return median(times);
}

ulna::Tensor tensor_for(const ulna::TensorInfo& info, const armnn::TensorShape& shape) {
  std::vector<std::int64_t> sizes;
  for (unsigned axis = 0; axis < info.shape.value().size(); ++axis) sizes.push_back(shape[axis]);
  return {info.dtype, sizes};
}

void fill(ulna::Tensor& tensor) {
  std::minstd_rand random;
  if (tensor.dtype() == ulna::DType::Float32) {
    std::ranges::generate(tensor.values<float>(), [&] { return static_cast<float>(random() % 256) / 256; });
  } else if (size_of(tensor.dtype()) == 1) {
    std::generate_n(static_cast<std::uint8_t*>(tensor.data()), tensor.size(), random);
  }
}

/// `first` is the one that runs first, and so allocates first.
void measure(const char* path, int threads, double seconds, int first, Turns& turns) {
  const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create({});
  armnn::OptimizerOptionsOpaque options;
  options.AddModelOption({"CpuAcc", {{"NumberOfThreads", threads}}});
  armnn::NetworkId id = 0;
  runtime->LoadNetwork(
      id, armnn::Optimize(*parser->CreateNetworkFromBinaryFile(path), {"CpuAcc"}, runtime->GetDeviceSpec(), options));
  const ulna::Program program = ulna::compile(ulna::load(path), {.threads = threads});
  ulna::Runner runner(program);
  ulna::Runner control(ulna::compile(ulna::load(path), {.threads = threads}));

  std::vector<ulna::Tensor> inputs, outputs, their_outputs;
  armnn::InputTensors bound_inputs;
  armnn::OutputTensors bound_outputs;
  for (const ulna::TensorInfo& input : program.inputs()) {
    const auto [binding, info] = parser->GetNetworkInputBindingInfo(0, input.name);
    fill(inputs.emplace_back(tensor_for(input, info.GetShape())));
    bound_inputs.emplace_back(binding, armnn::ConstTensor(info, inputs.back().data()));
  }
  for (const ulna::TensorInfo& output : program.outputs()) {
    const auto [binding, info] = parser->GetNetworkOutputBindingInfo(0, output.name);
    outputs.push_back(tensor_for(output, info.GetShape()));
    bound_outputs.emplace_back(binding, armnn::Tensor(info, their_outputs.emplace_back(outputs.back().clone()).data()));
  }

  const auto run_plain = [&] { runner.run(inputs, outputs); };
  const auto run_compat = [&] {
    if (runtime->EnqueueWorkload(id, bound_inputs, bound_outputs) != armnn::Status::Success)
      throw ulna::Error("a run failed");
  };
  const std::array<std::function<void()>, 3> runs = {run_plain, run_compat, [&] { control.run(inputs, outputs); }};
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  do {
    std::array<double, 3>& turn = turns.emplace_back();
    for (int i = 0; i < 3; ++i) turn[(first + i) % 3] = median_ms(runs[(first + i) % 3]);
    ++first;
  } while (Clock::now() < end);

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::memcmp(outputs[i].data(), their_outputs[i].data(), outputs[i].byte_size()) != 0)
      throw ulna::Error("the outputs differ");
  }
}

void print(const Turns& turns, int threads) {
  std::vector<double> plain, compat, control;
  for (const std::array<double, 3>& turn : turns) {
    plain.push_back(turn[0]);
    compat.push_back(100 * (turn[1] / turn[0] - 1));
    control.push_back(100 * (turn[2] / turn[0] - 1));
  }
  std::printf("%d thread(s), %zu turns: Ulna's API %.4f ms, Arm NN's %+.2f %%, the control %+.2f %%\n", threads,
              turns.size(), median(plain), median(compat), median(control));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 4) throw ulna::Error("usage: ulna-bench-compat MODEL.tflite [THREADS [SECONDS]]");
  const int threads = argc > 2 ? std::stoi(argv[2]) : 1;
  const double seconds = argc > 3 ? std::stod(argv[3]) : 10;
  Turns turns;
  for (int load = 0; load < kLoads; ++load) measure(argv[1], threads, seconds / kLoads, load, turns);
  print(turns, threads);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
