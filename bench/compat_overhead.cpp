// Measures what Arm NN's API adds to a run. The two APIs take turns, on the same input, and must agree on the outputs.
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

void measure(const char* path, int threads, double seconds) {
  const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create({});
  armnn::OptimizerOptionsOpaque options;
  options.AddModelOption({"CpuAcc", {{"NumberOfThreads", threads}}});
  armnn::NetworkId id = 0;
  runtime->LoadNetwork(
      id, armnn::Optimize(*parser->CreateNetworkFromBinaryFile(path), {"CpuAcc"}, runtime->GetDeviceSpec(), options));
  const ulna::Program program = ulna::compile(ulna::load(path), {.threads = threads});
  ulna::Runner runner(program);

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
  std::vector<double> plain, compat, ratios;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  do {
    const bool is_plain_first = ratios.size() % 2 == 0;
    if (is_plain_first) plain.push_back(median_ms(run_plain));
    compat.push_back(median_ms(run_compat));
    if (!is_plain_first) plain.push_back(median_ms(run_plain));
    ratios.push_back(compat.back() / plain.back());
  } while (Clock::now() < end);

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::memcmp(outputs[i].data(), their_outputs[i].data(), outputs[i].byte_size()) != 0)
      throw ulna::Error("the outputs differ");
  }
  std::ranges::sort(ratios);
  const auto percent = [&](std::size_t quartile) { return 100 * (ratios[ratios.size() * quartile / 4] - 1); };
  std::printf("%d thread(s), %zu turns: Ulna's API %.4f ms, Arm NN's %.4f ms, %+.2f %% (quartiles %+.2f and %+.2f)\n",
              threads, ratios.size(), median(plain), median(compat), percent(2), percent(1), percent(3));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 4) throw ulna::Error("usage: ulna-bench-compat MODEL.tflite [THREADS [SECONDS]]");
  measure(argv[1], argc > 2 ? std::stoi(argv[2]) : 1, argc > 3 ? std::stod(argv[3]) : 10);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
