// Ulna's process in the benchmark. ulna_bench/process.py describes the protocol.

#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "ulna/ulna.hpp"

namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

void serve(const std::vector<std::string>& arguments) {
  const ulna::Program program = ulna::compile(ulna::load(arguments[0]), {.threads = std::stoi(arguments[1])});
  ulna::Runner runner{program};
  std::vector<ulna::Tensor> inputs;
  for (std::size_t i = 3; i < arguments.size(); ++i) inputs.push_back(ulna::read_npy(arguments[i]));
  std::vector<ulna::Tensor> outputs(program.outputs().size());
  runner.run(inputs, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    ulna::write_npy(arguments[2] + "/output_" + std::to_string(i) + ".npy", outputs[i]);
  }

  std::cout << std::ranges::count(program.nodes(), "ref", &ulna::NodeInfo::backend) << ' ' << ulna::version();
  for (const ulna::Device& device : ulna::devices()) {
    if (device.backend == "cpu") std::cout << " (" << device.isa << ')';
  }
  std::cout << std::endl;

  for (double seconds = 0; std::cin >> seconds;) {
    runner.run(inputs, outputs);
    const auto round_start = Clock::now();
    std::vector<double> times;
    do {
      const auto start = Clock::now();
      runner.run(inputs, outputs);
      times.push_back(seconds_since(start));
    } while (seconds_since(round_start) < seconds);
    std::ranges::sort(times);
    std::cout << 1000 * (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2 << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: ulna-bench-worker MODEL THREADS OUTPUT_FOLDER [INPUT.npy]...\n";
    return 2;
  }
  try {
    serve({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
