#pragma once

#include "backends/opencl/choice.hpp"

namespace ulna::opencl {

/// A step's launches, in order.
class StepLaunches final : public DeviceKernel {
 public:
  StepLaunches(const Driver& driver, std::vector<Choice> choices) : driver_(driver), choices_(std::move(choices)) {}

  void enqueue(const DeviceFrame& frame) const override;
  const std::vector<Choice>& choices() const { return choices_; }

 private:
  double time(const DeviceFrame& frame) const;

  const Driver& driver_;
  std::vector<Choice> choices_;
};

/// A step of these launches. Its accesses are their tensors.
Step make_step(const Driver& driver, std::string_view name, std::vector<NodeId> nodes, std::vector<Choice> choices,
               Index scratch = 0);

}  // namespace ulna::opencl
