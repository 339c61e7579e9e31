// What the command cannot show of limits. test_limits.py has the rest.
#include "api/files.hpp"
#include "api/support.hpp"
#include "runtime/api.hpp"
#include "ulna/ulna.h"

namespace ulna::test {
namespace {

/// The product of "x" of [?, ?] with itself.
Model square(const Limits& limits) {
  ModelBuilder builder(21);
  const auto x = builder.input("x", DType::Float32, {-1, -1});
  return builder.build({{"y", builder.add("MatMul", {x, x})}}, limits);
}

TEST(Limits, MemoryIsSharedByRunnersAndAllComesBack) {
  const Model model = square({.memory_bytes = 3 << 20});
  const Tensor x = Random(1).reals({256, 256}, -1, 1);
  {
    const Program program = compile(model, {.threads = 1});
    std::vector<Runner> runners;
    const auto add_runners = [&] {
      for (int i = 0; i < 100; ++i) runners.emplace_back(program).run({x});
    };
    EXPECT_THAT(error_of(add_runners), HasSubstr("--max-memory"));
    ASSERT_GT(runners.size(), 2);
    runners.erase(runners.begin(), runners.end() - 1);
    EXPECT_TRUE(is_close(runners[0].run({x})[0], run_reference(square({}), {x})[0], {}));
  }
  EXPECT_EQ(model.impl().budget->held_bytes, 0);
}

TEST(Limits, ARunnerWorksAgainAfterItsTimeRanOut) {
  const Tensor small = floats({2, 2}, {1, 2, 3, 4});
  for (const int threads : {1, 3}) {
    Runner runner(compile(square({.seconds = 0.2}), {.threads = threads}));
    EXPECT_THAT(error_of([&] { runner.run({Tensor(DType::Float32, {6000, 6000})}); }), HasSubstr("--max-seconds"));
    EXPECT_THAT(reals_of(runner.run({small})[0]), ElementsAre(7, 10, 15, 22));
  }
}

TEST(Limits, AreSetInC) {
  const std::vector<std::byte> file = onnx_with_custom_operator();
  const auto message_with = [&](ulna_limit limit, std::int64_t value) {
    ulna_options* options = nullptr;
    ulna_model* model = nullptr;
    const bool loads = ulna_options_create(&options) == ULNA_OK &&
                       ulna_options_set_limit(options, limit, value) == ULNA_OK &&
                       ulna_load_bytes(file.data(), file.size(), options, &model) == ULNA_OK;
    ulna_model_destroy(model);
    ulna_options_destroy(options);
    return std::string(loads ? "" : ulna_error_message());
  };
  EXPECT_EQ(message_with(ULNA_LIMIT_NODES, 2), "");
  EXPECT_THAT(message_with(ULNA_LIMIT_NODES, 1), HasSubstr("--max-nodes"));
  const std::array names = {"tensor_bytes", "memory_bytes", "nodes", "rank", "nesting", "loop_trips", "seconds"};
  for (ulna_limit limit = 0; limit < std::ssize(names); ++limit)
    EXPECT_THAT(message_with(limit, -1), HasSubstr(fmt::format("the limit {} is -", names[limit])));
  EXPECT_THAT(message_with(7, 1), HasSubstr("no limit with the number 7"));
}

}  // namespace
}  // namespace ulna::test
