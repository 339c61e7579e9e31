// The node that stands for a partition in LiteRT's graph.
#pragma once

#include "delegate_settings.hpp"
#include "piece.hpp"
#include "runtime/compiled.hpp"

namespace ulna::delegate {

class Kernel {
 public:
  Kernel(std::shared_ptr<const Settings> settings, Piece piece);
  /// Prints the profile, if one was asked for.
  ~Kernel();

  /// Compiles for the shapes that the inputs have now, and gives the outputs theirs.
  void prepare(litert::Context& context);
  void invoke(litert::Context& context);

 private:
  bool is_compiled_for(const litert::Context& context) const;
  void compile_for(const litert::Context& context);
  void run();

  std::shared_ptr<const Settings> settings_;
  Piece piece_;
  int recommended_threads_ = 0;
  std::optional<Program> program_;
  std::optional<Runner> runner_;
  /// Views of LiteRT's buffers, but for outputs whose sizes depend on data. The probes' tensors come last.
  std::vector<Tensor> inputs_, outputs_;
  std::vector<compat::Probe> probes_;
  compat::Profiler profiler_;
};

}  // namespace ulna::delegate
