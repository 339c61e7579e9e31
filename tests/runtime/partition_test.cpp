// Which side each node runs on, and what crosses between the two.
#include "graph/ops/control.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/sequence.hpp"
#include "runtime/fake_device.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;
using Values = std::vector<ValueId>;

ValueId dense(Net& net, ValueId x, Index depth = 8) { return net.add(MatMul{}, {x, net.weights({depth, 8})}); }
/// The fake device declines it.
ValueId on_host(Net& net, ValueId x) { return net.add(Softmax{}, {x}); }
ValueId reshape(Net& net, ValueId x, ValueId shape) { return net.add(Reshape{}, {x, shape}); }
ValueId rows_of(Net& net, ValueId x) { return net.add(Gather{}, {net.add(ShapeOf{}, {x}), net.ints({0})}); }
ValueId as_floats(Net& net, ValueId x) { return net.add(Cast{DType::Float32}, {x}); }
ValueId read_state(Net& net) { return net.add_many(ReadState{0, 2}, {}, std::vector<Element>(1))[0]; }

std::shared_ptr<const Graph> body_of(const Net& net, const Values& outputs) {
  auto graph = std::make_shared<Graph>(net.graph());
  graph->set_outputs(outputs);
  return graph;
}

/// Three trips of y = y w, with w captured.
Values loop(Net& net, ValueId x, bool collects) {
  Net body;
  body.input({}, {DType::Int64});
  const ValueId goes_on = body.input({}, {DType::Bool});
  const ValueId carried = body.dynamic_input({4, 8});
  const ValueId y = body.add(MatMul{}, {carried, body.dynamic_input({8, 8})});
  return net.add_many(Loop{1}, {net.scalar(DType::Int64, 3), net.scalar(DType::Bool, 1), x, net.weights({8, 8})},
                      std::vector<Element>(collects ? 2 : 1),
                      {body_of(body, collects ? Values{goes_on, y, y} : Values{goes_on, y})});
}

Values choice(Net& net, ValueId x) {
  Net then_net;
  Net else_net(2);
  const ValueId a = dense(then_net, then_net.dynamic_input({4, 8}));
  const ValueId b = dense(else_net, else_net.dynamic_input({4, 8}));
  return net.add_many(If{}, {net.input({}, {DType::Bool}), x}, std::vector<Element>(1),
                      {body_of(then_net, {a}), body_of(else_net, {b})});
}

struct Case {
  const char* why;
  const char* stages;
  /// Of a repeated run.
  const char* traffic;
  /// x is [4, 8], but its sizes are unknown until the call.
  Values (*build)(Net& net, ValueId x);
};

constexpr Case kCases[] = {
    {"views and copies at both ends", "D", "1 up, 2 down, 1 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, net.add(Concat{0}, {reshape(net, x, net.ints({-1, 8})), slice(net, x, 0, 1, 2)}));
       return Values{net.add(Flatten{0}, {y}), slice(net, y, 1, 1, 6, 2)};
     }},
    {"shape arithmetic", "D", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, x);
       const ValueId shape = net.add(Concat{}, {rows_of(net, x), net.ints({2, 4})});
       return Values{binary(net, Div, reshape(net, y, shape), as_floats(net, rows_of(net, y))), shape};
     }},
    {"an input of which only the shape is read", "D", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) {
       return Values{reshape(net, dense(net, x), net.add(ShapeOf{}, {net.dynamic_input({2, 16})}))};
     }},
    {"an input that sets a shape", "D", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) {
       return Values{reshape(net, dense(net, x), net.input(tensor_of_ints(DType::Int64, {2}, Ints{16, 2})))};
     }},
    {"the host in the middle", "DHD", "2 up, 2 down, 2 wait",
     [](Net& net, ValueId x) { return Values{dense(net, on_host(net, dense(net, x)))}; }},
    {"the host at both ends", "HDH", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) { return Values{on_host(net, dense(net, on_host(net, x)))}; }},
    {"one wait for all that crosses an edge", "DH", "1 up, 2 down, 1 wait",
     [](Net& net, ValueId x) { return Values{on_host(net, dense(net, x)), on_host(net, dense(net, x))}; }},
    {"values that pass the host by, or are on both sides", "DHD", "2 up, 2 down, 2 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, x);
       return Values{binary(net, Add, binary(net, Mul, dense(net, on_host(net, y)), dense(net, x)), x), y};
     }},
    {"shape arithmetic that the host reads", "DH", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, x);
       return Values{binary(net, Div, on_host(net, y), as_floats(net, rows_of(net, y)))};
     }},
    {"shape arithmetic that a later stage reads", "DHD", "2 up, 2 down, 2 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, x);
       return Values{binary(net, Div, dense(net, on_host(net, y)), as_floats(net, rows_of(net, y)))};
     }},
    {"a size that depends on data", "DD", "1 up, 2 down, 2 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, x);
       const ValueId count = net.add_many(NonZero{}, {net.add(kRelu, {slice(net, y, 0, 0, 1)})}, 2)[1];
       return Values{net.add(Slice{}, {y, net.ints({0}), count, net.ints({1})})};
     }},
    {"a product of empty tensors", "D", "2 up, 2 down, 2 wait",
     [](Net& net, ValueId x) {
       const ValueId y = dense(net, x);
       const ValueId none = slice(net, y, 1, 0, 0);
       const ValueId bias = net.add(Reshape{}, {slice(net, y, 0, 0, 1), net.ints({8})});
       return Values{net.add(kRelu, {net.add(MatMul{}, {none, net.weights({0, 8}), bias})}), none};
     }},
    {"nothing but empty tensors", "D", "",
     [](Net& net, ValueId x) { return Values{dense(net, slice(net, x, 0, 0, 0))}; }},
    {"a loop", "DR", "1 up, 1 down, 1 wait", [](Net& net, ValueId x) { return loop(net, dense(net, x), false); }},
    {"a loop that collects", "R", "1 up, 3 down, 3 wait", [](Net& net, ValueId x) { return loop(net, x, true); }},
    {"a branch", "DR", "1 up, 1 down, 1 wait", [](Net& net, ValueId x) { return choice(net, dense(net, x)); }},
    {"a sequence", "DRRD", "2 up, 2 down, 2 wait",
     [](Net& net, ValueId x) {
       const ValueId items = net.add(Sequence{Sequence::Kind::Split}, {dense(net, x)}, {.sequence = true});
       return Values{dense(net, net.add(Sequence{Sequence::Kind::Join}, {items}, {}))};
     }},
    {"state that only the device uses", "RDR", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) {
       const ValueId window = net.add(Concat{0}, {slice(net, read_state(net), 0, 4, 8), dense(net, x)});
       net.add_many(WriteState{0}, {window}, 0);
       return Values{dense(net, window)};
     }},
    {"state that is an output too", "RDR", "1 up, 1 down, 1 wait",
     [](Net& net, ValueId x) {
       const ValueId y = net.add(Concat{0}, {dense(net, slice(net, read_state(net), 0, 4, 8)), x});
       net.add_many(WriteState{0}, {y}, 0);
       return Values{y};
     }},
    {"state that the host reads", "RHDR", "2 up, 1 down, 2 wait",
     [](Net& net, ValueId x) {
       const ValueId y = on_host(net, read_state(net));
       net.add_many(WriteState{0}, {dense(net, net.add(Concat{0}, {slice(net, y, 0, 0, 4), dense(net, x)}))}, 0);
       return Values{y};
     }},
};

TEST(Partition, MovesOnlyWhatAReaderNeeds) {
  for (const Case& c : kCases) {
    SCOPED_TRACE(c.why);
    Net net;
    const Values outputs = c.build(net, net.dynamic_input({4, 8}));
    const Model model = net.model(outputs, {{"state", net.random.tensor({}, {8, 8})}});
    FakeDevice device;
    const Program program = device.compile(model);
    EXPECT_EQ(stages_of(program), c.stages);
    Runner runner(program);
    Runner reference(compile(model, {.backends = {"ref"}, .optimize = false}));
    std::vector<Tensor> got(outputs.size());
    for (int run = 0; run < 4; ++run) {
      device.traffic();
      device.counts.allocations = device.counts.constants = 0;
      runner.run(net.inputs, got);
      const std::vector<Tensor> want = reference.run(net.inputs);
      for (std::size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(is_close(got[i], want[i], {})) << "output " << i;
    }
    EXPECT_EQ(device.traffic(), c.traffic);
    EXPECT_EQ(device.counts.allocations + device.counts.constants, 0);
  }
}

TEST(Partition, CopiesAloneGoToTheDeviceOnlyWithoutFallback) {
  Net net;
  const Model model = net.model(net.add_many(Split{1}, {slice(net, net.input({4, 8}), 0, 0, 4, 2)}, 2));
  for (const bool fallback : {true, false}) {
    FakeDevice device;
    const Program program = device.compile(model, {.fallback = fallback});
    EXPECT_TRUE(is_close(Runner(program).run(net.inputs)[1], run_reference(model, net.inputs)[1], {}));
    EXPECT_EQ(stages_of(program), fallback ? "H" : "D");
    EXPECT_EQ(device.traffic(), fallback ? "" : "1 up, 2 down, 1 wait");
  }
}

std::string placement_of(const Program& program) {
  std::string letters;
  for (const NodeInfo& node : program.nodes()) letters += node.backend[0];
  return letters;
}

TEST(Partition, KeepsSmallIslandsOfCheapNodesOnTheCpu) {
  // u is a cheap node, m a heavy one, v a view, s a slice, h one that the device declines, and d a node that only the
  // device and ref take.
  const struct {
    std::string_view chain;
    const char* placement;
    Options options = {.threads = 1};
  } cases[] = {
      {"u", "c"},
      {"uuu", "ccc"},
      {"uuuu", "ffff"},
      {"uvusuvu", "ffff"},
      {"m", "f"},
      {"uvm", "ff"},
      {"mhuh", "fccc"},
      {"uuhuu", "ccccc"},
      {"d", "fff"},
      {"u", "f", {.fallback = false}},
      {"u", "f", {.backends = {"ref"}}},
  };
  for (auto c : cases) {
    Net net;
    ValueId y = net.input({8, 8});
    for (const char kind : c.chain) {
      if (kind == 'u') y = net.add(Unary{Unary::Kind::Tanh}, {y});
      if (kind == 'm') y = dense(net, y);
      if (kind == 'v') y = reshape(net, y, net.ints({2, -1, 8}));
      if (kind == 's') y = slice(net, y, 1, 0, 2);
      if (kind == 'h') y = on_host(net, y);
      if (kind == 'd') y = as_floats(net, net.add(Unary{Unary::Kind::Tanh}, {net.add(Cast{DType::Float64}, {y})}));
    }
    FakeDevice device;
    c.options.optimize = false;
    const Program program = device.compile(net.model({y}), c.options);
    EXPECT_EQ(placement_of(program), c.placement) << c.chain;
    EXPECT_TRUE(is_close(Runner(program).run(net.inputs)[0], run_reference(net.model({y}), net.inputs)[0], {}));
    if (std::string_view(c.placement) != "c") continue;
    EXPECT_EQ(program.nodes()[0].fallback_reason, "fake: it is not worth a trip to the device");
    EXPECT_EQ(device.traffic(), "");
  }
}

}  // namespace
}  // namespace ulna::test
