// Any allocation may fail. That must give an exception or the right result, and leave all as it was.
#include "support/harness.hpp"
#include "support/heap.hpp"
#include "support/shared_models.hpp"

namespace ulna::test {
namespace {

/// Each format; state, loops, branches and integer kernels.
constexpr std::array kModels = {
    "armnn/uint8-cnn/model.armnn",         "models/mnist-opset8/model.onnx",
    "models/micro-kws-qlinear/model.onnx", "models/mnist-lstm-float32/model.tflite",
    "models/dtln-lstm-int8/model.tflite",  "models/silero-vad-opset15/model.onnx",
};
/// For each model and phase, spread evenly over its allocations.
constexpr Index kTrials = 150;

class FailedAllocation : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    ULNA_SKIP_UNLESS_HEAP_IS_WATCHED();
    ULNA_SKIP_WITHOUT_SHARED_MODELS();
    inputs = inputs_in(path.parent_path());
    wanted = Runner(compile(load(path), options)).run(inputs);
  }

  void expect_right(const std::vector<Tensor>& outputs, Index spared) const {
    // A rewrite that finds no memory is left out, which may change the rounding.
    for (std::size_t i = 0; i < outputs.size(); ++i)
      EXPECT_TRUE(is_close(outputs[i], wanted[i], {.of_largest = 1e-4}, !is_float(wanted[i].dtype())))
          << "after " << spared << " allocations";
  }

  /// Calls `trial` with how many allocations to spare, and how many to fail: one, or all the rest.
  static void for_each_shortage(FunctionRef<void()> work, FunctionRef<bool(Index spared, Index count)> trial) {
    const Index before = heap::allocations();
    work();
    const Index count = heap::allocations() - before;
    int failures = 0;
    for (Index i = 0; i < kTrials; ++i) {
      const Index live = heap::live_bytes();
      failures += trial(count * i / kTrials, i % 2 == 0 ? 1 : count) ? 1 : 0;
      ASSERT_EQ(heap::live_bytes(), live) << "after " << count * i / kTrials << " allocations";
    }
    EXPECT_GT(failures, kTrials / 2);
  }

  static bool fails(Index spared, Index count, FunctionRef<void()> work) {
    const heap::Shortage shortage(spared, count);
    try {
      work();
      return false;
    } catch (const std::bad_alloc&) {
      return true;
    } catch (const Error&) {
      return true;
    }
  }

  std::filesystem::path path = kShared / GetParam();
  Options options = {.threads = 2};
  std::vector<Tensor> inputs;
  std::vector<Tensor> wanted;
};

TEST_P(FailedAllocation, InALoadOrACompile) {
  for_each_shortage([&] { compile(load(path), options); },
                    [&](Index spared, Index count) {
                      std::optional<Program> program;
                      if (fails(spared, count, [&] { program = compile(load(path), options); })) return true;
                      expect_right(Runner(*program).run(inputs), spared);
                      return false;
                    });
}

TEST_P(FailedAllocation, InAFirstRunLeavesARunnerThatWorks) {
  const Model model = load(path);
  Runner first(compile(model, options));
  for_each_shortage([&] { first.run(inputs); },
                    [&](Index spared, Index count) {
                      Runner runner(compile(model, options));
                      std::vector<Tensor> outputs(wanted.size());
                      const bool failed = fails(spared, count, [&] { runner.run(inputs, outputs); });
                      expect_right(failed ? runner.run(inputs) : outputs, spared);
                      return failed;
                    });
}

INSTANTIATE_TEST_SUITE_P(, FailedAllocation, testing::ValuesIn(kModels));

}  // namespace
}  // namespace ulna::test
