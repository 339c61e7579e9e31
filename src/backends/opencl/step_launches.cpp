#include "backends/opencl/step_launches.hpp"

#include <cmath>

namespace ulna::opencl {

double StepLaunches::time(const DeviceFrame& frame) const {
  const auto launch_all = [&] {
    for (const Choice& choice : choices_) choice.enqueue(frame);
  };
  // The first call pays for loading the kernel.
  launch_all();
  constexpr int kMostCalls = 8;
  constexpr double kEnoughSeconds = 5e-3;
  double least = HUGE_VAL;
  for (int calls = 0; calls == 0 || (calls < kMostCalls && calls * least < kEnoughSeconds); ++calls)
    least = std::min(least, frame.queue().time(launch_all));
  return least;
}

void StepLaunches::enqueue(const DeviceFrame& frame) const {
  // No step works in place, so one can be repeated.
  for (const Choice& choice : choices_) {
    if (choice.take_trial()) choice.tune(driver_, [&] { return time(frame); });
  }
  for (const Choice& choice : choices_) choice.enqueue(frame);
}

Step make_step(const Driver& driver, std::string_view name, std::vector<NodeId> nodes, std::vector<Choice> choices,
               Index scratch) {
  Step step{.name = name, .nodes = std::move(nodes), .reads = {}, .writes = {}, .shared_scratch = scratch};
  for (const Choice& choice : choices) choice.add_accesses(step);
  step.device_kernel = std::make_unique<const StepLaunches>(driver, std::move(choices));
  return step;
}

}  // namespace ulna::opencl
