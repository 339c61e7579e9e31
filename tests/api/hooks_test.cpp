// What a caller plugs in: an allocator, a log sink, and a way to cancel.
#include "api/support.hpp"
#include "graph/ops/control.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::test {
namespace {

TEST(Allocator, GivesWeightsArenaAndOutputsAndGetsAllBack) {
  const Model model = dense_layers(128);
  const Tensor x = Random(2).tensor({}, {64, 128});
  const auto allocator = std::make_shared<CountingAllocator>();
  Tensor y;
  {
    Runner runner(compile(model, {.allocator = allocator}));
    y = runner.run({x})[0];
    EXPECT_GE(allocator->bytes, 3 * 128 * 128 * sizeof(float) + runner.arena_bytes() + y.byte_size());
  }
  EXPECT_EQ(allocator->bytes, y.byte_size());
  EXPECT_TRUE(is_close(y, Runner(compile(model)).run({x})[0], {.of_largest = 0}));
  EXPECT_EQ(allocator->bytes, y.byte_size()) << "another Program does not use it";
  y = {};
  EXPECT_EQ(allocator->bytes, 0);
  EXPECT_EQ(allocator.use_count(), 1);
}

TEST(Allocator, MayRunOutAnywhereAndTheRunnerGoesOn) {
  const Model model = dense_layers(128);
  const Tensor x = Random(2).tensor({}, {64, 128});
  const auto allocator = std::make_shared<CountingAllocator>();
  Runner runner(compile(model, {.allocator = allocator}));
  Tensor y;
  int failures = 0;
  for (allocator->limit = 0; !y; allocator->limit += 10'000) {
    const std::string error = error_of([&] { y = runner.run({x})[0]; });
    if (y) break;
    ASSERT_THAT(error, HasSubstr("there is not enough memory"));
    ++failures;
  }
  EXPECT_GT(failures, 20);
  EXPECT_TRUE(is_close(y, Runner(compile(model)).run({x})[0], {.of_largest = 0}));
}

class Log : public testing::Test {
 protected:
  Log() {
    set_log_sink([this](LogLevel level, std::string_view text) {
      lines.push_back(fmt::format("{} {}", static_cast<int>(level), text));
    });
  }
  ~Log() override {
    set_log_level(LogLevel::Warning);
    set_log_sink({});
  }

  /// Only `ref` multiplies matrices of float64.
  static void run_with_fallback() {
    ModelBuilder builder(21);
    const auto x = builder.input("x", DType::Float64, {2, 2});
    Runner(compile(builder.build({{"y", builder.add("MatMul", {x, x})}}))).run({Tensor(DType::Float64, {2, 2})});
  }

  std::vector<std::string> lines;
};

TEST_F(Log, GetsWhatItsLevelAsksFor) {
  using testing::StartsWith;
  const auto warning = StartsWith("2 1 of 1 node fell back: 1 MatMul on ref (cpu: ");
  run_with_fallback();
  EXPECT_THAT(std::exchange(lines, {}), ElementsAre(warning));
  set_log_level(LogLevel::Debug);
  run_with_fallback();
  EXPECT_THAT(std::exchange(lines, {}), ElementsAre(StartsWith("1 compiled"), warning, StartsWith("0 planned")));
  set_log_level(LogLevel::Off);
  run_with_fallback();
  EXPECT_THAT(lines, ElementsAre());
}

TEST_F(Log, GoesToStandardErrorWithoutASink) {
  set_log_sink({});
  testing::internal::CaptureStderr();
  run_with_fallback();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::StartsWith("ulna: warning: 1 of 1 node fell back"));
}

TEST_F(Log, TellsOnceOfAPrecisionAndOfACache) {
  Runner runner(
      compile(dense_layers(4),
              {.backends = {"ref"}, .cache = testing::TempDir() + "/unused", .precision = Precision::BFloat16}));
  for (const Index rows : {1, 2}) runner.run({Tensor(DType::Float32, {rows, 4})});
  EXPECT_THAT(lines, ElementsAre(HasSubstr("floats stay fp32"), HasSubstr("the cache keeps nothing more")));
}

TEST(Cancel, StopsAtAnyStepAndTheRunnerGoesOn) {
  Runner runner(compile(dense_layers(16)));
  const Tensor x = Random(2).tensor({}, {2, 16});
  int asked = 0;
  int allowed = INT_MAX;
  runner.cancel_when([&] { return asked++ >= allowed; });
  const Tensor want = runner.run({x})[0];
  const int steps = asked;
  ASSERT_GE(steps, 3);
  for (allowed = 0; allowed < steps; ++allowed) {
    asked = 0;
    EXPECT_THROW(runner.run({x}), Cancelled);
  }
  runner.cancel_when({});
  EXPECT_TRUE(is_close(runner.run({x})[0], want, {.of_largest = 0}));
}

TEST(Cancel, StopsALoopAndLeavesTheStateAsItWas) {
  // Each trip adds 1 to a variable.
  Net body;
  body.input({}, {DType::Int64});
  const ValueId goes_on = body.input({}, {DType::Bool});
  const ValueId before = body.add_many(ReadState{0, 0}, {}, std::vector<Element>(1))[0];
  body.add_many(WriteState{0}, {body.add(Binary{Binary::Kind::Add}, {before, body.scalar(DType::Float32, 1)})}, 0);
  const auto graph = std::make_shared<Graph>(body.graph());
  graph->set_outputs({goes_on});
  Net net;
  net.add_many(Loop{}, {net.input({}, {DType::Int64}), kNoValue}, {}, {graph});
  const ValueId total = net.add_many(ReadState{0, 0}, {}, std::vector<Element>(1))[0];
  Runner runner(compile(net.model({total}, {{"total", floats({}, {0})}})));
  const auto count = [&](double trips) {
    return reals_of(runner.run({tensor_of_reals(DType::Int64, {}, {{trips}})})[0]);
  };

  EXPECT_THAT(count(5), ElementsAre(5));
  runner.cancel_when([asked = 0]() mutable { return ++asked == 1000; });
  EXPECT_THROW(count(1e6), Cancelled);
  EXPECT_THAT(count(2), ElementsAre(7));
}

}  // namespace
}  // namespace ulna::test
