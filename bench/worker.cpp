// Ulna's process in the benchmark. ulna_bench/process.py describes the protocol. Three more commands print a line of
// JSON and end: `isa`, `peak`, and `count model=FILE`.

#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <map>

#include "facts.hpp"
#include "peak.hpp"
#include "runtime/api.hpp"
#include "ulna/opencl.hpp"

namespace ulna::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kLongRunSeconds = 0.2;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::string isa_in_use() {
  const std::vector<Device> all = devices();
  return std::ranges::find(all, "cpu", &Device::backend)->isa;
}

struct Job {
  explicit Job(std::span<const std::string> words) {
    for (const std::string& word : words) {
      const std::size_t split = word.find('=');
      require(split != std::string::npos, "{} is not NAME=VALUE", quote(word));
      if (word.starts_with("input=")) inputs.push_back(read_npy(word.substr(split + 1)));
      values[word.substr(0, split)] = word.substr(split + 1);
    }
  }

  std::map<std::string, std::string> values = {
      {"threads", "1"}, {"tokens", "0"}, {"precision", "fp32"}, {"backend", "cpu"}};
  std::vector<Tensor> inputs;
};

constexpr std::array<std::string_view, 3> kPrecisions = {"fp32", "fp16", "bf16"};

Options options_of(Job& job) {
  Options options{.threads = std::stoi(job.values["threads"])};
  const auto* precision = std::ranges::find(kPrecisions, job.values["precision"]);
  require(precision != kPrecisions.end(), "there is no precision {}", quote(job.values["precision"]));
  options.precision = static_cast<Precision>(precision - kPrecisions.begin());
  options.cache = job.values["cache"];
  options.backends = {job.values["backend"]};
  options.fallback = options.backends[0] == "cpu";
  options.opencl.tune = job.values.contains("tune");
  return options;
}

void generate(Runner& runner, const std::vector<Tensor>& first, int tokens, std::vector<Tensor>& outputs) {
  std::vector<Tensor> inputs = first;
  for (int token = 0; token < tokens; ++token) {
    for (const int counter : {0, 2}) {
      inputs[counter] = first[counter].clone();
      inputs[counter].values<std::int64_t>()[0] += token;
    }
    inputs[1] = Tensor(DType::Int64, {1, first[1].size() + token});
    std::ranges::fill(inputs[1].values<std::int64_t>(), 1);
    outputs = runner.run(inputs);
    std::copy(outputs.begin() + 1, outputs.end(), inputs.begin() + 3);
  }
}

void serve(Job& job) {
  const int tokens = std::stoi(job.values["tokens"]);
  std::cout << "ready" << std::endl;
  std::cin.ignore();

  const auto opened = Clock::now();
  const Program program = compile(load(job.values["model"]), options_of(job));
  Runner runner{program};
  std::vector<Tensor> outputs(program.outputs().size());
  require(tokens == 0 || job.inputs.size() == outputs.size() + 2, "the model is no decoder with a key-value cache");
  const bool on_device = job.values.contains("on_device");
  std::vector<opencl::Tensor> device_inputs;
  std::vector<opencl::Tensor> device_outputs(on_device ? outputs.size() : 0);
  for (std::size_t i = 0; on_device && i < job.inputs.size(); ++i) {
    const Tensor& input = job.inputs[i];
    opencl::upload(runner, input, device_inputs.emplace_back(program, input.dtype(), input.shape()));
  }
  const auto run = [&] {
    if (on_device) return opencl::run(runner, device_inputs, device_outputs);
    tokens > 0 ? generate(runner, job.inputs, tokens, outputs) : runner.run(job.inputs, outputs);
  };
  run();
  const double first_seconds = seconds_since(opened);
  for (std::size_t i = 0; i < device_outputs.size(); ++i) outputs[i] = opencl::download(runner, device_outputs[i]);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    write_npy(fmt::format("{}/output_{}.npy", job.values["folder"], i), outputs[i]);
  }
  std::cout
      << fmt::format(
             R"json({{"version": "{0} ({1})", "isa": "{1}", "precision": "{2}", "first_ms": {3}, )json"
             R"("device": {8:?}, "nodes_on_ref": {4}, "arena_bytes": {5}, "live_bytes": {6}, "packed_bytes": {7}}})",
             version(), isa_in_use(), kPrecisions.at(static_cast<std::size_t>(program.precision())),
             1000 * first_seconds, std::ranges::count(program.nodes(), "ref", &NodeInfo::backend), runner.arena_bytes(),
             most_live_bytes(program), program.impl().weights.byte_size(), program.device())
      << std::endl;

  double median = 0;
  for (double seconds = 0; std::cin >> seconds;) {
    if (median < kLongRunSeconds) run();
    const auto round_start = Clock::now();
    std::vector<double> times;
    do {
      const auto start = Clock::now();
      run();
      times.push_back(seconds_since(start));
    } while (seconds_since(round_start) < seconds);
    std::ranges::sort(times);
    median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    std::cout << 1000 * median << std::endl;
  }
}

void obey(std::span<const std::string> words) {
  if (words[0] == "isa") {
    std::cout << fmt::format(R"({{"isa": "{}"}})", isa_in_use()) << '\n';
  } else if (words[0] == "peak") {
    const ByKind peak = measure_peak(isa_in_use());
    std::cout << fmt::format(R"({{"float": {}, "integer": {}}})", peak.floats / 1e9, peak.integers / 1e9) << '\n';
  } else if (words[0] == "count") {
    const ByKind count = count_operations(load(Job(words.subspan(1)).values["model"]));
    std::cout << fmt::format(R"({{"float_operations": {}, "integer_operations": {}}})", count.floats, count.integers)
              << '\n';
  } else {
    Job job(words);
    serve(job);
  }
}

}  // namespace
}  // namespace ulna::bench

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "bench/run starts this program; see bench/ulna_bench/process.py\n";
    return 2;
  }
  try {
    ulna::bench::obey(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
