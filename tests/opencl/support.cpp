#include "opencl/support.hpp"

#include "runtime/executor.hpp"

namespace ulna::test {

void OpenCl::SetUp() {
  static const std::vector<Device> all = devices();
  const Device& device = *std::ranges::find(all, "opencl", &Device::backend);
  if (!device.available) GTEST_SKIP() << "OpenCL is not available: " << device.description;
}

std::uint64_t seed_count(std::uint64_t few) {
  const char* rounds = std::getenv("ULNA_OPENCL_ROUNDS");
  return few * (rounds != nullptr ? std::stoull(rounds) : 1);
}

Options opencl_options(opencl::Profile profile) {
  return {.backends = {"opencl"}, .fallback = false, .threads = 1, .opencl = {.profile = profile}};
}

testing::AssertionResult opencl_matches(const Model& model, const std::vector<Tensor>& inputs,
                                        const Tolerance& tolerance, const OnDevice& how) {
  const std::vector<Tensor> want = run_reference(model, inputs);
  const std::vector<TensorInfo> infos = model.outputs();
  for (const opencl::Profile profile : {opencl::Profile::Desktop, opencl::Profile::Mobile}) {
    if (how.profile != opencl::Profile::Automatic && how.profile != profile) continue;
    const auto failure = [&] {
      return testing::AssertionFailure() << (profile == opencl::Profile::Mobile ? "mobile" : "desktop") << " profile: ";
    };
    Options options = opencl_options(profile);
    options.precision = how.precision;
    options.winograd = how.winograd;
    options.opencl.tune = how.tune;
    const Program program = compile(model, options);
    for (const NodeInfo& node : program.nodes()) {
      if (node.backend != "opencl") return failure() << node.op << " ran on " << node.backend;
    }
    Runner runner(program);
    const std::vector<Tensor> got = runner.run(inputs);
    const std::vector<Tensor> again = runner.run(inputs);
    for (std::size_t i = 0; i < want.size(); ++i) {
      if (const auto close = is_close(got[i], want[i], tolerance, !infos[i].scales.empty()); !close)
        return failure() << "output " << i << ": " << close.message();
      if (std::memcmp(got[i].data(), again[i].data(), got[i].byte_size()) != 0)
        return failure() << "output " << i << ": a second run gives other bytes";
    }
  }
  return testing::AssertionSuccess();
}

std::string opencl_steps(const Net& net, const std::vector<ValueId>& outputs, const Options& options) {
  const auto program = std::make_shared<const Program>(compile(net.model(outputs), options));
  Executor executor({program, &program->impl()});
  struct : Watcher {
    void step(const Step& step, Work work) override {
      if (step.device_kernel) names += fmt::format("{}{}", names.empty() ? "" : ", ", step.name);
      work();
    }
    std::string names;
  } watcher;
  executor.watch(&watcher);
  std::vector<Tensor> results(outputs.size());
  executor.run(net.inputs, results);
  return watcher.names;
}

}  // namespace ulna::test
