// Measures what it costs to meet a new shape at every call. Each call is made twice, and the second needs no plan.
//
//   ulna-bench-shapes encoder MODEL   sequences of 1 to 200 tokens; every input is [batch, tokens]
//   ulna-bench-shapes decoder MODEL   200 tokens, one at a time; the outputs after the first feed the inputs of rank 4
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "runtime/api.hpp"

namespace ulna {
namespace {

constexpr Index kCalls = 200;

Tensor filled(DType dtype, Index length, Index value) {
  return tensor_of_ints(dtype, {1, length}, std::vector<Index>(length, value));
}

std::vector<Tensor> inputs_for(const Program& program, bool decodes, Index call,
                               const std::vector<Tensor>& last_outputs) {
  std::vector<Tensor> inputs;
  std::size_t next_past = 1;
  for (const TensorInfo& info : program.inputs()) {
    const std::vector<Dimension>& shape = info.shape.value();
    if (shape.size() == 4) {
      inputs.push_back(call > 0 ? last_outputs.at(next_past++)
                                : Tensor(info.dtype, {1, shape[1].size, 0, shape[3].size}));
    } else if (info.name.find("mask") != std::string::npos) {
      inputs.push_back(filled(info.dtype, call + 1, 1));
    } else {
      inputs.push_back(filled(info.dtype, decodes ? 1 : call + 1, decodes ? call : 0));
    }
  }
  return inputs;
}

double resident_megabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

void measure(const char* path, bool decodes) {
  const Program program = compile(load(path), {.threads = 1});
  Runner runner(program);
  std::vector<Tensor> outputs;
  std::vector<double> planning;
  std::vector<double> running;
  for (Index call = 0; call < kCalls; ++call) {
    const std::vector<Tensor> inputs = inputs_for(program, decodes, call, outputs);
    const auto milliseconds = [&] {
      const auto start = std::chrono::steady_clock::now();
      outputs = runner.run(inputs);
      return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    const double with_plan = milliseconds();
    running.push_back(milliseconds());
    planning.push_back(with_plan - running.back());
    if (call == 0 || (call + 1) % 50 == 0) {
      fmt::print("after call {:3}: {} bytes of packed weights, {:.0f} MB resident\n", call + 1,
                 program.impl().weights.byte_size(), resident_megabytes());
    }
  }
  std::ranges::sort(planning);
  std::ranges::sort(running);
  const double plan = planning[kCalls / 2];
  const double run = running[kCalls / 2];
  fmt::print("medians: planning {:.2f} ms, running {:.2f} ms, so planning takes {:.1f} %\n", plan, run,
             100 * plan / (plan + run));
}

}  // namespace
}  // namespace ulna

int main(int argc, char** argv) {
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode != "encoder" && mode != "decoder") {
    fmt::print(stderr, "usage: ulna-bench-shapes encoder|decoder MODEL\n");
    return 2;
  }
  try {
    ulna::measure(argv[2], mode == "decoder");
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
