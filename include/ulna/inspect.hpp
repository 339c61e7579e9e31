// Will it run here? See docs/troubleshooting.md.
#pragma once

#include "ulna/ulna.hpp"

namespace ulna {

struct Inspection {
  /// In bytes.
  struct Memory {
    /// As the kernels hold them. On the host, those that are read where they lie in the mapped file count too.
    std::int64_t weights = 0;
    /// The rest is for each Runner.
    std::int64_t arena = 0;
    std::int64_t scratch = 0;
    /// Inputs, outputs, state, and what passes between stages.
    std::int64_t tensors = 0;

    std::int64_t total() const { return weights + arena + scratch + tensors; }
  };

  /// As Program's, or if there are obstacles, as Model's.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// How many of the file's nodes have each of its operators. One that needs no work, such as Identity, may be missing.
  std::map<std::string, std::int64_t> operators;
  /// The elements and bytes of the constants that nodes compute with.
  std::int64_t parameters = 0;
  std::int64_t parameter_bytes = 0;
  /// Every reason why the model cannot be compiled, each with its remedy. If there is one, the rest is not filled in.
  std::vector<std::string> obstacles;

  std::vector<NodeInfo> nodes;
  /// As in a Profile. Of a choice between branches the dearer counts, and of a loop one trip.
  std::int64_t flops = 0;
  Memory host;
  Memory device;
  /// What the last three assume or leave out, such as the size of an open dimension.
  std::vector<std::string> caveats;
};

/// Compiles and plans the model, but packs no weights, allocates no arena and builds no kernels.
/// Options::shapes sets the sizes to plan for.
ULNA_API Inspection inspect(const Model& model, const Options& options = {});

}  // namespace ulna
