// Why is it slow? See docs/troubleshooting.md. The names of operators and kernels may change in any release.
#pragma once

#include "ulna/graph.hpp"

namespace ulna {

/// One piece of one run: a kernel, a copy to or from a device, or one of the runtime's own nodes.
struct StepTime {
  std::string name;
  std::string op;
  /// "runtime" for what no backend does.
  std::string backend;
  std::string kernel;
  /// From the start of the run.
  double start_ms = 0;
  /// A device's kernel is timed by the device's clock.
  double ms = 0;
};

/// As Runner::run. It waits for a device after each kernel, so the whole is slower there.
ULNA_API std::vector<StepTime> run_timed(Runner& runner, std::span<const Tensor> inputs, std::span<Tensor> outputs);

struct Profile {
  struct DeclinedFusion {
    /// The file's node that was left apart.
    std::string name;
    std::string op;
    /// Such as "into the step before it".
    std::string fusion;
    std::string reason;
  };

  /// A piece of a run, as in StepTime. A piece that meets several shapes in one run has a Node for each.
  struct Node {
    std::string name;
    std::string op;
    std::string backend;
    std::string kernel;
    /// The file's nodes that it stands for, or is a part of.
    std::vector<GraphInfo::Source> sources = {};
    /// Weights too. They have no names.
    std::vector<TensorInfo> inputs = {};
    std::vector<TensorInfo> outputs = {};
    /// Such as "kernel 3x3, strides 2x2, clamp 0 to 6".
    std::string attributes = {};
    std::string fallback_reason = {};
    std::vector<DeclinedFusion> declined = {};
    /// The positions in `nodes` of those whose results it reads. All are earlier.
    std::vector<int> feeders = {};
    /// How often a run calls it. The next four are for all these calls together.
    std::int64_t calls = 0;
    /// The median over the runs.
    double ms = 0;
    /// What the plain algorithm needs, a multiply and an add being two. Integer operations count too.
    std::int64_t flops = 0;
    /// Each input, weight and output, once.
    std::int64_t bytes = 0;
    /// What it would take at this machine's Limits. 0 for a transfer or a node of the runtime.
    double least_ms = 0;
    /// Whether that follows from its bytes, not from its flops.
    bool is_memory_bound = false;
  };

  /// What Ulna's own best kernels reach here, with the Program's threads and precision.
  struct Limits {
    struct Bandwidth {
      std::int64_t working_set_bytes = 0;
      double gigabytes_per_second = 0;
    };
    std::string backend;
    double float_gflops = 0;
    /// 0 unless the model multiplies bytes.
    double int8_gflops = 0;
    /// Small working sets first.
    std::vector<Bandwidth> bandwidths = {};
  };

  struct Phase {
    std::string name;
    double ms = 0;
  };

  /// A call of `nodes[node]` in the quickest of the runs.
  struct Call {
    int node = 0;
    double start_ms = 0;
    double ms = 0;
  };

  /// A part of the arena, in use from one node to another, both included.
  struct Block {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    int first_node = 0;
    int last_node = 0;
    bool is_on_device = false;
  };

  /// In the order in which they first end.
  std::vector<Node> nodes;
  /// The median of whole runs that were not watched.
  double median_ms = 0;
  std::int64_t runs = 0;
  std::vector<Limits> limits;
  /// From the file to the first result.
  std::vector<Phase> phases;
  std::vector<Call> timeline;
  std::vector<Block> arena;
};

/// Runs the Program for about `seconds`, and measures the machine for a moment more.
ULNA_API Profile profile(const Program& program, std::span<const Tensor> inputs, double seconds = 1);

}  // namespace ulna
