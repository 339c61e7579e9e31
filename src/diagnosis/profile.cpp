#include "ulna/profile.hpp"

#include <cmath>

#include "diagnosis/machine_limits.hpp"
#include "diagnosis/pieces.hpp"
#include "diagnosis/times.hpp"

namespace ulna {
namespace {

using namespace diagnosis;

constexpr Index kFewestRuns = 3;
/// Bounds the memory for a quick model of many nodes.
constexpr Index kMostSamples = 1 << 22;
constexpr Index kMostRuns = 10000;

struct Timings {
  /// By piece, then by run.
  std::vector<std::vector<double>> ms;
  /// By piece: the most in one run. A model with state may take another path each time.
  std::vector<Index> calls;
  /// Pieces, as they first ran.
  std::vector<int> order;
  std::vector<Recorder::Event> quickest;
  double quickest_ms = std::numeric_limits<double>::infinity();
  Index runs = 0;

  void add(std::span<const Recorder::Event> events, std::size_t pieces, double run_ms) {
    ms.resize(pieces);
    calls.resize(pieces);
    ++runs;
    for (std::vector<double>& times : ms) times.resize(runs);
    std::vector<Index> counts(pieces);
    for (const Recorder::Event& event : events) {
      if (calls[event.piece] == 0) order.push_back(event.piece);
      calls[event.piece] = std::max(calls[event.piece], ++counts[event.piece]);
      ms[event.piece].back() += event.ms;
    }
    if (run_ms >= quickest_ms) return;
    quickest_ms = run_ms;
    quickest.assign(events.begin(), events.end());
  }
};

/// The reference backend and the runtime's copies are held to what the processor can do. Empty where there is no limit.
std::string limiting_backend(const Program::Impl& program, const Recorder::Piece& piece) {
  if (piece.step == nullptr) return {};
  return piece.step->device_kernel ? std::string(program.backends.on_device()->name()) : "cpu";
}

void add_limits(const Program::Impl& program, std::span<const std::string> backends, std::span<const Work> work,
                Profile& profile) {
  struct Needs {
    bool with_bytes = false;
    Index weight_bytes = 0;
    Index activation_bytes = 0;
  };
  std::map<std::string, Needs> needs;
  for (std::size_t i = 0; i < work.size(); ++i) {
    Needs& of = needs[backends[i]];
    of.with_bytes |= work[i].multiplies_bytes;
    of.weight_bytes += work[i].weight_bytes;
    of.activation_bytes = std::max(of.activation_bytes, work[i].activation_bytes);
  }
  needs.erase("");
  for (const auto& [backend, of] : needs) {
    const Profile::Limits& limits = profile.limits.emplace_back(
        measure_limits(backend, program.options, of.with_bytes, std::max(of.weight_bytes, of.activation_bytes)));
    for (std::size_t i = 0; i < work.size(); ++i) {
      if (backends[i] != backend) continue;
      const double compute = least_compute_ms(limits, work[i]);
      const double memory = least_memory_ms(limits, work[i], of.weight_bytes);
      profile.nodes[i].least_ms = std::max(compute, memory) * static_cast<double>(profile.nodes[i].calls);
      profile.nodes[i].is_memory_bound = memory > compute;
    }
  }
}

}  // namespace

std::vector<StepTime> run_timed(Runner& runner, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  Recorder recorder(runner);
  std::vector<StepTime> times;
  for (const Recorder::Event& event : recorder.run(inputs, outputs)) {
    const Profile::Node node = identify(runner.impl().program, recorder.pieces()[event.piece]);
    times.push_back({node.name, node.op, node.backend, node.kernel, event.start_ms, event.ms});
  }
  return times;
}

Profile profile(const Program& program, std::span<const Tensor> inputs, double seconds) {
  require(seconds >= 0 && std::isfinite(seconds), "the time to profile for is {}, but must be 0 or more seconds",
          seconds);
  Profile result;
  for (const auto& [name, ms] : program.impl().phases) result.phases.push_back({std::string(name), ms});
  Stopwatch lap;
  Runner runner(program);
  std::vector<Tensor> outputs(program.outputs().size());
  runner.run(inputs, outputs);
  result.phases.push_back({"first run (plans, packs weights)", lap.lap_ms()});

  // Plain and watched runs take turns, so that both meet the same machine.
  Recorder recorder(runner);
  Timings timings;
  std::vector<double> plain;
  const Stopwatch all;
  while (timings.runs < kFewestRuns || (all.ms() < 1000 * seconds && timings.runs < kMostRuns &&
                                        timings.runs * std::ssize(timings.ms) < kMostSamples)) {
    lap.lap_ms();
    runner.run(inputs, outputs);
    plain.push_back(lap.lap_ms());
    const std::span<const Recorder::Event> events = recorder.run(inputs, outputs);
    timings.add(events, recorder.pieces().size(), lap.ms());
  }
  result.median_ms = sort_for_median(plain);
  result.runs = timings.runs;

  Description description = describe_pieces(program.impl(), recorder.pieces(), timings.order);
  result.nodes = std::move(description.nodes);
  result.arena = std::move(description.arena);
  std::vector<int> position(recorder.pieces().size());
  std::vector<std::string> backends;
  for (int i = 0; i < std::ssize(result.nodes); ++i) {
    const int piece = timings.order[i];
    const Work& work = description.work[i];
    Profile::Node& node = result.nodes[i];
    position[piece] = i;
    node.calls = timings.calls[piece];
    node.ms = sort_for_median(timings.ms[piece]);
    node.flops = checked_mul(work.flops, node.calls);
    node.bytes = checked_mul(work.activation_bytes + work.weight_bytes, node.calls);
    backends.push_back(limiting_backend(program.impl(), recorder.pieces()[piece]));
  }
  for (const auto& [piece, start_ms, ms] : timings.quickest) result.timeline.push_back({position[piece], start_ms, ms});
  add_limits(program.impl(), backends, description.work, result);
  return result;
}

}  // namespace ulna
