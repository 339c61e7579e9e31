// The arena, sub-tensors, the caller's buffers, and the promise that a repeated run allocates nothing.
#include "graph/ops/control.hpp"
#include "opencl/support.hpp"
#include "runtime/api.hpp"
#include "runtime/arena.hpp"
#include "support/heap.hpp"
#include "ulna/opencl.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;

std::size_t arena_of(const Net& net, const std::vector<ValueId>& outputs) {
  EXPECT_TRUE(matches_reference(net, outputs));
  Runner runner(compile(net.model(outputs)));
  runner.run(net.inputs);
  return runner.arena_bytes();
}

TEST(Arena, BlocksThatLiveTogetherNeverOverlap) {
  for (const Index longest : {3, 400}) {
    Random random(longest);
    std::vector<ArenaBlock> blocks;
    for (Index first = 0; first < 600; ++first)
      blocks.push_back({random.between(1, 5000), first, first + random.between(0, longest)});
    const Index size = lay_out_arena(blocks);
    for (const ArenaBlock& a : blocks) {
      ASSERT_TRUE(a.offset % kAlignment == 0 && a.offset + a.bytes <= size);
      for (const ArenaBlock& b : blocks) {
        const bool together = &a != &b && a.first <= b.last && b.first <= a.last;
        ASSERT_FALSE(together && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes);
      }
    }
  }
}

TEST(Arena, AChainNeedsTwoTensors) {
  Net net;
  ValueId y = net.input({1, 8, 8, 16});
  for (int layer = 0; layer < 9; ++layer) y = conv(net, y, 16);
  EXPECT_EQ(arena_of(net, {y}), 2 * 8 * 8 * 16 * sizeof(float));
}

TEST(Arena, ViewsAndPartsTakeNoMemory) {
  constexpr std::size_t kPart = 8 * 8 * 16 * sizeof(float);
  for (const Index axis : {1, 3}) {
    Net net;
    const ValueId x = net.input({1, 8, 8, 16});
    const ValueId joined = net.add(Concat{axis}, {conv(net, x, 16), conv(net, x, 16)});
    EXPECT_EQ(arena_of(net, {joined}), 0) << "the parts are built in the caller's output";
    EXPECT_EQ(arena_of(net, {conv(net, net.add(Concat{axis}, {joined, conv(net, x, 16)}), 4)}), 3 * kPart);
    EXPECT_EQ(arena_of(net, {conv(net, net.add(Reshape{}, {joined, net.ints({1, 4, 4, -1})}), 4)}), 2 * kPart);
    const std::vector<ValueId> halves = net.add_many(Split{axis}, {conv(net, x, 16)}, 2);
    EXPECT_EQ(arena_of(net, {conv(net, halves[0], 4), conv(net, halves[1], 4)}), kPart);
  }
}

TEST(Arena, ANodeWorksInPlaceOnlyIfNoViewIsStillNeeded) {
  Net net;
  const ValueId a = conv(net, net.input({1, 4, 4, 16}), 16);
  const ValueId softmax = net.add(Softmax{}, {a});
  EXPECT_EQ(arena_of(net, {conv(net, softmax, 4)}), 1024);
  EXPECT_EQ(arena_of(net, {binary(net, Add, softmax, slice(net, a, 1, 0, 1))}), 2048);
}

TEST(Buffers, MayBeMisalignedOrOverlap) {
  Net net;
  const ValueId x = net.input({1, 5, 5, 4});
  const Model model = net.model({conv(net, x, 4, 3), x});
  const std::vector<Tensor> want = run_reference(model, net.inputs);
  Runner runner(compile(model));
  for (const auto& [input_at, output_at] : {std::pair{0, 400}, {0, 0}, {8, 0}, {1, 403}}) {
    alignas(4) std::array<std::byte, 1000> memory{};
    const std::array inputs = {Tensor::view(DType::Float32, {1, 5, 5, 4}, &memory[input_at])};
    std::memcpy(&memory[input_at], net.inputs[0].data(), 400);
    std::array outputs = {Tensor::view(DType::Float32, {1, 5, 5, 4}, &memory[output_at]), Tensor()};
    runner.run(inputs, outputs);
    EXPECT_EQ(outputs[0].data(), &memory[output_at]);
    EXPECT_TRUE(is_close(outputs[0], want[0], {}));
    EXPECT_TRUE(is_close(outputs[1], want[1], {.of_largest = 0}));
  }
}

TEST(Buffers, MisalignedConstantsAreRead) {
  Net net;
  std::vector<std::byte> file(1 + 64 * sizeof(float));
  std::memcpy(&file[1], net.random.reals({64}, -1, 1).data(), file.size() - 1);
  const ValueId w = net.constant(Tensor::view(DType::Float32, {8, 8}, &file[1]));
  const ValueId x = net.input({8, 8});
  EXPECT_TRUE(matches_reference(net, {net.add(MatMul{}, {x, w}), binary(net, Mul, x, w), w}));
}

TEST(Weights, ArePackedOnceForAllShapesAndSharedBetweenNodes) {
  Net net;
  const ValueId w = net.weights({48, 48});
  const ValueId x = net.dynamic_input({1, 48});
  const Program program = compile(net.model({net.add(MatMul{}, {net.add(MatMul{}, {x, w}), w})}));
  Runner runner(program);
  for (Index rows = 1; rows <= 200; ++rows) {
    runner.run({net.random.tensor({}, {rows, 48})});
    ASSERT_EQ(program.impl().weights.byte_size(), 48 * 48 * 4);
  }
}

TEST(Allocation, ARepeatedRunMakesNone) {
  ULNA_SKIP_UNLESS_HEAP_IS_WATCHED();
  Net net;
  const ValueId x = net.input({2, 3, 40, 40});
  ValueId y = conv(net, net.add(to_channels_last(4), {x}), 32, 3);
  y = binary(net, Add, y, conv(net, conv(net, y, 32, 3, {.padding = Padding::SameUpper}, 32), 32, 3));
  y = net.add(Resize{.mode = Resize::Mode::Linear}, {y, kNoValue, kNoValue, net.ints({2, 50, 50, 32})});
  y = net.add(Concat{1}, {y, net.add(Pad{}, {y, net.ints({0, 1, 0, 0, 0, 1, 0, 0})})});
  const Element bytes = net.random.bytes(DType::Int8, 4);
  y = net.add(Conv{}, {net.add(Convert{}, {y}, bytes), net.weights({8, 1, 1, 32}, net.random.bytes(DType::Int8))},
              bytes);
  y = net.add(Reduce{Reduce::Kind::Mean},
              {net.add(Convert{}, {net.add(Pool{.kernel = {2, 2}}, {y})}), net.ints({1, 2})});
  const ValueId before = net.add_many(ReadState{0, 4}, {}, std::vector<Element>(1))[0];
  net.add_many(WriteState{0}, {y}, 0);
  const Model model =
      net.model({net.add(Softmax{}, {binary(net, Add, y, before)})}, {{"last", Tensor(DType::Float32, {2, 1, 1, 8})}});
  for (const int threads : {1, 3}) {
    Runner runner(compile(model, {.fallback = false, .threads = threads}));
    std::array<Tensor, 1> outputs;
    const Index at_start = heap::allocations();
    // The second run is the first that starts from a state of its own making.
    for (int run = 0; run < 2; ++run) runner.run(net.inputs, outputs);
    const Index when_warm = heap::allocations();
    ASSERT_GT(when_warm, at_start);
    for (int run = 0; run < 5; ++run) runner.run(net.inputs, outputs);
    EXPECT_EQ(heap::allocations(), when_warm);
  }
}

using OpenClAllocation = OpenCl;

TEST_F(OpenClAllocation, ARepeatedRunMakesNone) {
  ULNA_SKIP_UNLESS_HEAP_IS_WATCHED();
  Net net;
  const ValueId sum =
      binary(net, Add, net.add_many(ReadState{0, 1}, {}, std::vector<Element>(1))[0], net.dynamic_input({1024}));
  net.add_many(WriteState{0}, {sum}, 0);
  const Program program = compile(net.model({sum}, {{"sum", net.inputs[0]}}), opencl_options());
  if (program.device().find("pthread") == std::string::npos)
    GTEST_SKIP() << "a driver other than PoCL may call new itself";
  Runner runner(program);
  std::array<Tensor, 1> outputs;
  const std::array device_inputs = {opencl::Tensor::import_host(program, net.inputs[0])};
  std::array<opencl::Tensor, 1> device_outputs;
  Index when_warm = 0;
  for (int run = 0; run < 8; ++run) {
    if (run == 3) when_warm = heap::allocations();
    runner.run(net.inputs, outputs);
    opencl::run(runner, device_inputs, device_outputs);
  }
  EXPECT_EQ(heap::allocations(), when_warm);
}

}  // namespace
}  // namespace ulna::test
