// The time of each step of a model, and the totals by kernel: the profile to tune by.
// A time on a device includes the wait for it. With --tune, each launch also lists all that were tried.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>

#include "backends/opencl/choice.hpp"
#include "runtime/executor.hpp"

namespace {

using namespace ulna;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kDuration{1};

struct Row {
  std::string_view kernel;
  std::string nodes;
  /// The least over all calls, which a busy machine disturbs least.
  double microseconds;
};

std::string describe_nodes(const Graph& graph, const Step& step) {
  std::string text;
  for (const NodeId id : step.nodes) {
    const Node& node = graph.node(id);
    text += node.op.name();
    for (std::size_t i = 0; i < std::min<std::size_t>(2, node.inputs.size()); ++i) {
      if (node.inputs[i] != kNoValue && (i > 0 || id == step.nodes[0]))
        text += fmt::format(" {}", graph.type(node.inputs[i]).shape);
    }
    text += "; ";
  }
  if (const auto* launches = dynamic_cast<const opencl::StepLaunches*>(step.device_kernel.get())) {
    for (const opencl::Choice& choice : launches->choices()) text += fmt::format("{{{}}} ", choice.describe());
  }
  return text;
}

void profile(const std::vector<std::string>& arguments) {
  Options options{.threads = 1};
  std::vector<Tensor> inputs;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i] == "-t") {
      options.threads = std::stoi(arguments.at(++i));
    } else if (arguments[i] == "--bf16") {
      options.precision = Precision::BFloat16;
    } else if (arguments[i] == "--fp16") {
      options.precision = Precision::Float16;
    } else if (arguments[i] == "--opencl") {
      options.backends = {"opencl"};
    } else if (arguments[i] == "--tune") {
      options.opencl.tune = true;
    } else {
      inputs.push_back(read_npy(arguments[i]));
    }
  }
  const auto program = std::make_shared<const Program>(compile(load(arguments[0]), options));
  std::vector<Tensor> outputs = Runner(*program).run(inputs);

  Executor executor({program, &program->impl()});
  std::vector<Row> rows;
  std::size_t next = 0;
  Clock::time_point last;
  executor.observe([&](const Graph& graph, const Step& step) {
    if (step.device_kernel) executor.queue()->finish();
    const double time = std::chrono::duration<double, std::micro>(Clock::now() - last).count();
    if (next == rows.size()) rows.push_back({step.name, describe_nodes(graph, step), time});
    rows[next].microseconds = std::min(rows[next].microseconds, time);
    ++next;
    last = Clock::now();
  });
  std::vector<double> calls;
  const auto start = Clock::now();
  for (int call = 0; call < 5 || last - start < kDuration; ++call) {
    next = 0;
    const auto call_start = last = Clock::now();
    executor.run(inputs, outputs);
    calls.push_back(std::chrono::duration<double, std::micro>(Clock::now() - call_start).count());
  }

  std::map<std::string_view, std::pair<double, int>> totals;
  for (const Row& row : rows) {
    fmt::print("{:10.1f} us  {}: {}\n", row.microseconds, row.kernel, row.nodes);
    for (const std::string_view name : {row.kernel, std::string_view("(all)")}) {
      totals[name].first += row.microseconds;
      ++totals[name].second;
    }
  }
  for (const auto& [name, total] : totals) fmt::print("total {:10.1f} us  {} x {}\n", total.first, total.second, name);
  std::ranges::sort(calls);
  fmt::print("median {:9.1f} us  a call\n", calls[calls.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: ulna-bench-steps MODEL [-t THREADS] [--bf16 | --fp16] [--opencl [--tune]] INPUT.npy...\n";
    return 2;
  }
  try {
    profile({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
