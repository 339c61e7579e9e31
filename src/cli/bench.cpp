#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <random>

#include "backends/cpu/isa.hpp"
#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "cli/inputs.hpp"
#include "core/stopwatch.hpp"
#include "diagnosis/times.hpp"
#include "reports/json.hpp"
#include "runtime/api.hpp"
#include "ulna/opencl.hpp"

namespace ulna::cli {
namespace {

void time_runs(FunctionRef<void()> run, double seconds, reports::Benchmark& report) {
  // A tiny model runs millions of times a second, so past this many the times are a uniform sample.
  constexpr std::size_t kMostTimes = 1 << 20;
  std::vector<double> times;
  std::mt19937_64 random(0);
  report.min_ms = std::numeric_limits<double>::infinity();
  const Stopwatch begin;
  do {
    const Stopwatch start;
    run();
    const double ms = start.ms();
    report.min_ms = std::min(report.min_ms, ms);
    if (++report.runs <= kMostTimes) {
      times.push_back(ms);
    } else if (const std::size_t slot = random() % report.runs; slot < kMostTimes) {
      times[slot] = ms;
    }
  } while (begin.ms() < 1000 * seconds);
  report.median_ms = diagnosis::sort_for_median(times);
  report.p99_ms = times[(times.size() * 99 - 1) / 100];
}

std::vector<opencl::Tensor> upload_all(const Program& program, Runner& runner, std::span<const Tensor> tensors) {
  std::vector<opencl::Tensor> uploaded;
  for (const Tensor& tensor : tensors)
    opencl::upload(runner, tensor, uploaded.emplace_back(program, tensor.dtype(), tensor.shape()));
  return uploaded;
}

void print(const reports::Benchmark& report) {
  fmt::print("median        {:.4g} ms (min {:.4g}, p99 {:.4g}, over {})\n", report.median_ms, report.min_ms,
             report.p99_ms, counted(report.runs, "run"));
  fmt::print("first result  {:.1f} ms from opening the file{}\n", report.first_result_ms,
             report.device.empty() ? "" : fmt::format(", of which the driver took {:.1f} to start", report.driver_ms));
  fmt::print("arena         {} bytes\n", report.arena_bytes);
  fmt::print("cpu           {}, {}\n", report.isa, counted(static_cast<std::size_t>(report.threads), "thread"));
  if (!report.device.empty()) {
    fmt::print("device        {}{}\n", printable(report.device),
               report.on_device ? ", with the inputs and outputs on it" : "");
  }
  fmt::print("placement     {}\n", describe_placement(report.nodes));
}

}  // namespace

void bench(const Arguments& arguments) {
  Notes notes;
  reports::Benchmark report;
  const Stopwatch opened;
  const Model model = load(arguments.model, arguments.load);
  const Program program = compile_as_asked(model, arguments, notes);
  const std::string missing = program.missing_backends();
  require(!arguments.on_device || !program.device().empty(), "--on-device needs an OpenCL device{}",
          missing.empty() ? ". Add --backend opencl" : fmt::format(" ({})", missing));
  Runner runner(program);
  report.first_result_ms = opened.ms();

  std::vector<Tensor> outputs(program.outputs().size());
  std::vector<opencl::Tensor> device_inputs;
  std::vector<opencl::Tensor> device_outputs(outputs.size());
  with_any_inputs(arguments, model, program, notes, [&](const std::vector<Tensor>& inputs) {
    const auto run = [&] {
      arguments.on_device ? opencl::run(runner, device_inputs, device_outputs) : runner.run(inputs, outputs);
    };
    const Stopwatch first_run;
    if (arguments.on_device) device_inputs = upload_all(program, runner, inputs);
    run();
    report.first_result_ms += first_run.ms();
    time_runs(run, arguments.seconds, report);
  });
  report.driver_ms = std::chrono::duration<double, std::milli>(program.impl().backends.driver_start).count();
  report.device = program.device();
  report.on_device = arguments.on_device;
  report.threads = program.threads();
  report.arena_bytes = runner.arena_bytes();
  report.nodes = program.nodes();
  report.isa = cpu::name_of(cpu::chosen_isa());
  note_fallbacks(program, notes);
  note_cache_problem(program, notes);
  notes.print();
  if (arguments.json) {
    fmt::print("{}\n", reports::to_json(report));
  } else {
    print(report);
  }
}

}  // namespace ulna::cli
