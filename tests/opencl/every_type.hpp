// For tests of operators that must be exact, in any type.
#pragma once

#include "opencl/support.hpp"

namespace ulna::test {

inline constexpr Tolerance kExactly = {.of_largest = 0, .steps = 0};
/// For kernels that differ between the profiles only in the size of their groups.
inline constexpr OnDevice kOnDesktop = {.profile = opencl::Profile::Desktop};

/// Each dtype, and quantised bytes.
inline std::vector<Element> every_element(Random& random) {
  std::vector<Element> elements = {random.bytes(DType::Int8), random.bytes(DType::UInt8)};
  for (int dtype = 0; dtype <= static_cast<int>(DType::Bool); ++dtype) elements.push_back({static_cast<DType>(dtype)});
  return elements;
}

/// An input whose integers cover their type's whole range.
inline ValueId any_bits(Net& net, const Shape& shape, const Element& element) {
  Tensor tensor = net.random.tensor(element, shape);
  if (is_integer(element.dtype)) {
    for (std::byte& byte : std::span(static_cast<std::byte*>(tensor.data()), tensor.byte_size()))
      byte = static_cast<std::byte>(net.random.between(0, 255));
  }
  return net.input(tensor, element);
}

/// As `opencl_matches`, but exactly, and with `ref` given the same graph. Rewrites compute on 16-bit floats in float32,
/// so only without them do kernels meet those.
inline testing::AssertionResult opencl_equals(const Net& net, const std::vector<ValueId>& outputs, bool rewrites,
                                              const OnDevice& how = {}) {
  const Model model = net.model(outputs);
  const auto want = Runner(compile(model, {.backends = {"ref"}, .threads = 1, .optimize = rewrites})).run(net.inputs);
  for (const opencl::Profile profile : {opencl::Profile::Desktop, opencl::Profile::Mobile}) {
    if (how.profile != opencl::Profile::Automatic && how.profile != profile) continue;
    Options options = opencl_options(profile);
    options.optimize = rewrites;
    const Program program = compile(model, options);
    for (const NodeInfo& node : program.nodes()) {
      if (node.backend != "opencl") return testing::AssertionFailure() << node.op << " ran on " << node.backend;
    }
    const std::vector<Tensor> got = Runner(program).run(net.inputs);
    for (std::size_t i = 0; i < want.size(); ++i) {
      if (auto same = is_close(got[i], want[i], kExactly); !same)
        return same << ", in output " << i << (profile == opencl::Profile::Mobile ? " on mobile" : " on desktop");
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace ulna::test
