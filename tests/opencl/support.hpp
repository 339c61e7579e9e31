// Holds the OpenCL backend to the reference. Each distinct kernel takes PoCL a second to build, so a test should vary
// sizes freely, but types, followers and attributes sparingly.
#pragma once

#include "support/layers.hpp"

namespace ulna::test {

/// The fixture of tests that need a device. They are skipped, with the reason, where there is none.
class OpenCl : public testing::Test {
 protected:
  void SetUp() override;
};

struct OnDevice {
  /// Automatic means both.
  opencl::Profile profile = opencl::Profile::Automatic;
  Precision precision = Precision::Float32;
  bool winograd = true;
  bool tune = false;
};

/// The seeds of a random test: `few`, times $ULNA_OPENCL_ROUNDS if that is set for a long run.
std::uint64_t seed_count(std::uint64_t few);

/// With no fallback.
Options opencl_options(opencl::Profile profile = opencl::Profile::Desktop);

/// Runs the model on `opencl`, with rewrites and no fallback. Every node must be placed there, every output must be
/// close to the reference, and a second run must give the same bytes.
testing::AssertionResult opencl_matches(const Model& model, const std::vector<Tensor>& inputs,
                                        const Tolerance& tolerance = {}, const OnDevice& how = {});

inline testing::AssertionResult opencl_matches(const Net& net, const std::vector<ValueId>& outputs,
                                               const Tolerance& tolerance = {}, const OnDevice& how = {}) {
  return opencl_matches(net.model(outputs), net.inputs, tolerance, how);
}

/// The names of the steps that a run puts in the device's queue, in order.
std::string opencl_steps(const Net& net, const std::vector<ValueId>& outputs,
                         const Options& options = opencl_options());

}  // namespace ulna::test
