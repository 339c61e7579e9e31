// A device that needs no driver and builds no kernels: it runs `ref`'s in memory of its own, counts what the runtime
// asks of it, and fails the test wherever the runtime breaks the rules of backends/accelerator.hpp.
#pragma once

#include <atomic>
#include <functional>

#include "support/layers.hpp"

namespace ulna::test {

/// It must outlive its Programs and their Runners.
struct FakeDevice {
  /// By its own clock.
  static constexpr double kSecondsALaunch = 0.25;

  /// The nodes that it leaves to the host.
  std::function<bool(const Node&)> declines = [](const Node& node) { return node.op.is<Softmax>(); };
  Index largest_allocation = Index{1} << 30;
  Index memory = Index{1} << 40;

  struct Counts {
    std::atomic<int> uploads, downloads, copies, waits, launches;
    std::atomic<int> allocations, constants;
    std::atomic<Index> bytes_held;
  };
  Counts counts = {};

  /// With "fake" ahead of the backends that `options` gives.
  Program compile(const Model& model, const Options& options = {.threads = 1});
  /// What went through the queues since the last call, such as "1 up, 2 down, 1 wait". Launches are left out.
  std::string traffic();
};

/// A letter for each of the main graph's stages: D for the device, H for the host, and R for a node of the runtime.
std::string stages_of(const Program& program);

}  // namespace ulna::test
