// From a model's file to a network that is loaded, and its runs.
#pragma once

#include <functional>

#include "armnn/IRuntime.hpp"
#include "flags.hpp"
#include "tensor_files.hpp"

namespace ulna::execute_network {

using Values = std::vector<Value>;

/// Logs a line such as "Info: Inference time: 1.50 ms".
void log_milliseconds(const char* label, double milliseconds);

class Network {
 public:
  /// Parses, optimises and loads the model. On the way it writes the files of -v and --serialize-to-armnn.
  Network(armnn::IRuntime& runtime, const Flags& flags);

  /// In the order of -i and -o. Their elements are zeros.
  const Values& inputs() const { return inputs_; }
  Values outputs() const { return {outputs_.begin(), outputs_.begin() + shown_}; }

  /// The outputs' memory is used again once it returns.
  using Report = std::function<void(unsigned run, const Values& outputs, double milliseconds)>;

  /// Takes the groups of inputs in turn, and reports the runs in their order, on the calling thread.
  void run(const std::vector<Values>& groups, unsigned runs, const Report& report) const;

  void print_profile() const;

 private:
  void run_in_turn(const std::vector<Values>& groups, unsigned runs, const Report& report) const;
  void run_in_pool(const std::vector<Values>& groups, unsigned runs, const Report& report) const;

  armnn::IRuntime& runtime_;
  const Flags& flags_;
  armnn::NetworkId id_ = 0;
  /// The outputs that -o leaves out come last.
  Values inputs_, outputs_;
  std::ptrdiff_t shown_ = 0;
};

}  // namespace ulna::execute_network
