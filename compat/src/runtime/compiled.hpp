// What Optimize makes, and a runtime keeps.
#pragma once

#include "network/graph.hpp"
#include "runtime/profiler.hpp"
#include "runtime/settings.hpp"

namespace ulna::compat {

/// An Input or Output layer.
struct Port {
  armnn::LayerBindingId binding;
  armnn::TensorInfo info;
};

/// A tensor that the debug option shows.
struct Probe {
  LayerGuid guid;
  std::string layer;
  unsigned slot;
};

struct Compiled {
  /// For a runtime with these settings. Throws Error.
  void compile_for(const std::shared_ptr<const RuntimeSettings>& runtime);

  Model model;
  /// Without the runtime's part.
  Options options;
  std::shared_ptr<const RuntimeSettings> settings = {};
  std::optional<Program> program = {};
  std::vector<Port> inputs = {}, outputs = {};
  /// They follow `outputs` among the Program's.
  std::vector<Probe> probes = {};
  bool debugs_to_files = false;
  bool resets_state = false;
  std::shared_ptr<Profiler> profiler = std::make_shared<Profiler>();
};

struct OptimizedNetwork final : armnn::IOptimizedNetwork {
  OptimizedNetwork(Graph sorted, Compiled result)
      : graph(std::move(sorted)), compiled(std::move(result)), profiler(compiled.profiler) {}

  Graph graph;
  Compiled compiled;
  std::shared_ptr<armnn::IProfiler> profiler;
};

}  // namespace ulna::compat
