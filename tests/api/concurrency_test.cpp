// Many callers on one Program, and forks among them. `.ci/full` runs these under ThreadSanitizer too.
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <thread>

#include "api/support.hpp"
#include "support/layers.hpp"
#include "support/shared_models.hpp"

namespace ulna::test {
namespace {

constexpr int kCallers = 8;
constexpr Tolerance kExact = {.of_largest = 0, .steps = 0};

void on_each_caller(const std::function<void(int caller)>& work) {
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) callers.emplace_back(work, caller);
}

TEST(Threads, ShareAProgramWhileItMeetsNewShapes) {
  Net net;
  const ValueId x = net.graph().add_input({DType::Float32, {1, unknown_dim(), 12, 16}});
  const Model model = net.model({net.add(Softmax{}, {conv(net, conv(net, x, 32, 3), 8)})});
  // More than a stage keeps plans for.
  constexpr int kShapes = 40;
  std::vector<Tensor> inputs;
  std::vector<Tensor> wanted;
  Runner alone(compile(model, {.threads = 1}));
  for (int rows = 1; rows <= kShapes; ++rows)
    wanted.push_back(alone.run({inputs.emplace_back(net.random.tensor({}, {1, rows, 12, 16}))})[0]);
  for (const int threads : {1, 3, 12}) {
    const Program program = compile(model, {.threads = threads});
    on_each_caller([&](int caller) {
      Runner runner(program);
      for (int run = 0; run < 2 * kShapes; ++run) {
        const int shape = (5 * caller + run / 2) % kShapes;
        ASSERT_TRUE(is_close(runner.run({inputs[shape]})[0], wanted[shape], kExact));
      }
    });
  }
}

/// The case's inputs, in order.
/// Its first run is made by all at once.
void expect_the_same_from_all(const Model& model, const std::vector<Tensor>& inputs) {
  const std::vector<Tensor> wanted = Runner(compile(model, {.threads = 1})).run(inputs);
  const Program program = compile(model, {.threads = kCallers + 2});
  on_each_caller([&](int) {
    const std::vector<Tensor> outputs = Runner(program).run(inputs);
    for (std::size_t i = 0; i < wanted.size(); ++i) EXPECT_TRUE(is_close(outputs[i], wanted[i], kExact));
  });
}

TEST(Threads, GiveWhatOneDoesOnTheSharedModels) {
  ULNA_SKIP_WITHOUT_SHARED_MODELS();
  int count = 0;
  for (const char* group : {"models", "cases"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(kShared / group)) {
      if (file.path().extension() != ".onnx" && file.path().extension() != ".tflite") continue;
      SCOPED_TRACE(file.path());
      expect_the_same_from_all(load(file.path()), inputs_in(file.path().parent_path()));
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

TEST(Threads, NeedTheWeightsOnceAndAnArenaEach) {
  constexpr Index kWidth = 512;
  constexpr std::size_t kWeights = 3 * kWidth * kWidth * sizeof(float);
  const Model model = dense_layers(kWidth);
  const Tensor x = Random(2).tensor({}, {16, kWidth});
  const auto allocator = std::make_shared<CountingAllocator>();
  const Program program = compile(model, {.threads = 1, .allocator = allocator});
  std::vector<Runner> runners;
  runners.reserve(kCallers + 1);
  for (int i = 0; i <= kCallers; ++i) runners.emplace_back(program);
  // All start at once, and so race to pack the weights.
  std::barrier start(kCallers);
  on_each_caller([&](int caller) {
    start.arrive_and_wait();
    runners[caller].run({x});
  });
  const std::size_t all = allocator->bytes;
  runners.back().run({x});
  const std::size_t each = allocator->bytes - all;
  EXPECT_GE(each, runners.back().arena_bytes());
  EXPECT_LT(each, kWeights / 10);
  EXPECT_GE(all - kCallers * each, kWeights);
  EXPECT_LT(all - kCallers * each, kWeights * 11 / 10);
}

/// Whether `works` holds in a child. One that hangs is ended.
bool works_in_child(FunctionRef<bool()> works) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(works() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Fork, LeavesARunnerWorkingInBothHalves) {
  Net net;
  Runner runner(compile(net.model({conv(net, net.input({1, 30, 30, 16}), 32, 3)}), {.threads = 2}));
  const Tensor want = runner.run(net.inputs)[0];
  const auto gives_the_same = [&] { return static_cast<bool>(is_close(runner.run(net.inputs)[0], want, kExact)); };
  EXPECT_TRUE(works_in_child(gives_the_same));
  EXPECT_TRUE(gives_the_same());
}

/// Stops inside the first large allocation, which the packing of weights makes under its lock.
class SlowAllocator : public std::pmr::memory_resource {
 public:
  std::atomic<bool> is_inside = false;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (size > 100'000 && !is_inside.exchange(true)) std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

TEST(Fork, IsSafeWhileAnotherThreadPacksWeights) {
  const Model model = dense_layers(256);
  const Tensor x = Random(2).tensor({}, {4, 256});
  const Tensor want = Runner(compile(model)).run({x})[0];
  const auto allocator = std::make_shared<SlowAllocator>();
  const Program program = compile(model, {.threads = 2, .allocator = allocator});
  ASSERT_FALSE(allocator->is_inside);
  const auto gives_the_same = [&] { return static_cast<bool>(is_close(Runner(program).run({x})[0], want, kExact)); };
  const std::jthread other([&] { EXPECT_TRUE(gives_the_same()); });
  while (!allocator->is_inside) std::this_thread::yield();
  EXPECT_TRUE(works_in_child(gives_the_same));
}

}  // namespace
}  // namespace ulna::test
