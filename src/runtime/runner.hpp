// What stands behind the public Runner.
#pragma once

#include "runtime/executor.hpp"

namespace ulna {

struct [[gnu::visibility("hidden")]] Runner::Impl {
  explicit Impl(const Program& shared)
      : program(shared.impl()), executor({std::make_shared<const Program>(shared), &shared.impl()}) {}

  /// Every run goes through here, for the Program's allocator and limits, and for the model's name in errors.
  void call(FunctionRef<void()> run) const;

  /// These fail unless a call fits the Program.
  void check_counts(std::size_t inputs, std::size_t outputs) const;
  void check_input(std::size_t index, DType dtype, const std::vector<Index>& sizes) const;

  const Program::Impl& program;
  Executor executor;
  /// For runs on tensors that stay on the device. A member only so that its memory is kept from run to run.
  Executor::DeviceCall device_call;
};

}  // namespace ulna
