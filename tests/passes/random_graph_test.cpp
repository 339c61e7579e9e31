// Random graphs: `cpu` and `opencl` with rewrites against `ref` without. For a long run, ULNA_RANDOM_GRAPHS and
// ULNA_RANDOM_OPENCL_GRAPHS set how many.
#include <cstdlib>

#include "graph/ops/indexing.hpp"
#include "opencl/support.hpp"
#include "runtime/fake_device.hpp"

namespace ulna::test {
namespace {

/// Of a value that a later node may read.
constexpr Index kMostElements = 20000;

/// Every operator here keeps values of ordinary size and is smooth enough for rounding errors not to grow. In a
/// quantised graph each node stands between Converts, as in a QDQ file.
class GraphGrower {
 public:
  GraphGrower(Net& net, bool quantized) : net_(net), random_(net.random), quantized_(quantized) {
    const Shape shape = {random_.between(1, 2), random_.pick({1, 4, 6, 9}), random_.pick({2, 5, 8}),
                         random_.pick({1, 3, 8, 20})};
    keep(random_.chance(0.3) ? net_.dynamic_input(shape) : net_.input(shape), shape);
  }

  std::vector<ValueId> grow(Index nodes) {
    while (std::ssize(values_) < nodes) add_node();
    std::vector<ValueId> outputs = {values_.back().id};
    for (Index i = random_.between(0, 2); i > 0; --i) outputs.push_back(any().id);
    return outputs;
  }

 private:
  /// The graph may know less of the shape.
  struct Known {
    ValueId id;
    Shape shape;
  };

  Known any() { return values_[random_.between(0, std::ssize(values_) - 1)]; }

  /// Another value that `fits`, or else x itself.
  Known partner(const Known& x, FunctionRef<bool(const Shape&)> fits) {
    for (int tries = 0; tries < 8; ++tries) {
      if (const Known other = any(); fits(other.shape)) return other;
    }
    return x;
  }

  void keep(ValueId id, const Shape& shape) {
    if (element_count(shape) > kMostElements) return;
    if (quantized_) {
      if (!shared_element_.quant || random_.chance(0.5))
        shared_element_ = {DType::UInt8, per_tensor(static_cast<float>(random_.real(0.02, 0.04)), 120)};
      id = net_.add(Convert{}, {net_.add(Convert{}, {id}, shared_element_)});
    }
    values_.push_back({id, shape});
  }

  /// Adds the node, and works out its shapes from the real ones.
  void add(const Op& op, const std::vector<Known>& data, const Builder::Inputs& constants = {}, int output_count = 1) {
    Graph shadow;
    Builder::Inputs inputs;
    Builder::Inputs shadow_inputs;
    for (const Known& value : data) {
      inputs.push_back(value.id);
      shadow_inputs.push_back(shadow.add_input({DType::Float32, value.shape}));
    }
    for (const ValueId id : constants) {
      inputs.push_back(id);
      const Tensor* constant = net_.graph().constant(id);
      shadow_inputs.push_back(id == kNoValue        ? kNoValue
                              : constant != nullptr ? shadow.add_constant(*constant)
                                                    : shadow.add_input(net_.type(id)));
    }
    const std::vector<ValueId> shapes = Builder(shadow).add_many(op, shadow_inputs, output_count);
    const std::vector<ValueId> outputs = net_.add_many(op, inputs, output_count);
    for (int i = 0; i < output_count; ++i) keep(outputs[i], shadow.type(shapes[i]).shape);
  }

  ValueId product_weights(const Shape& shape, Index depth) {
    const double bound = 1.5 / std::sqrt(static_cast<double>(depth));
    if (!quantized_) return net_.constant(random_.reals(shape, -bound, bound));
    return net_.add(Convert{}, {net_.weights(shape, {DType::Int8, per_tensor(static_cast<float>(bound / 128), 0)})});
  }

  void add_windowed(const Known& x) {
    const Index size =
        std::min(random_.pick<Index>({1, 1, 2, 3}), std::ranges::min(x.shape.slice(1, x.shape.size() - 1)));
    const Shape kernel = Ints::filled(x.shape.size() - 2, size);
    const Window window{.strides = Ints::filled(kernel.size(), random_.pick({1, 1, 2})),
                        .padding = random_.pick({Padding::Explicit, Padding::SameUpper})};
    if (random_.chance(0.25))
      return add(Pool{random_.pick({Pool::Kind::Max, Pool::Kind::Average}), kernel, window}, {x});
    const Index groups = random_.chance(0.3) ? x.shape.back() : 1;
    const Index channels = groups > 1 || random_.chance(0.5) ? x.shape.back() : random_.pick({2, 8, 19});
    const Index in = x.shape.back() / groups;
    add(Conv{.window = window, .groups = groups}, {x},
        {product_weights(channels_last(channels, kernel, in), in * element_count(kernel)), net_.weights({channels})});
  }

  void add_arithmetic(const Known& x) {
    using enum Binary::Kind;
    const Binary op{random_.pick({Add, Add, Sub, Mul, Max})};
    if (random_.chance(0.4)) {
      Shape shape = x.shape.slice(random_.between(0, x.shape.size()), x.shape.size());
      for (int axis = 0; axis < shape.size(); ++axis)
        shape[axis] = random_.chance(axis + 1 < shape.size() ? 0.7 : 0.2) ? 1 : shape[axis];
      return add(op, {x}, {net_.weights(shape)});
    }
    add(op, {x, partner(x, [&](const Shape& other) {
               return other.size() == x.shape.size() &&
                      std::ranges::equal(other, x.shape, [](Index a, Index b) { return a == b || a == 1; });
             })});
  }

  void add_reshape(const Known& x, Index axis) {
    Shape shape = x.shape;
    if (axis + 1 < shape.size() && (shape.size() > 3 || random_.chance(0.3))) {
      shape[axis + 1] *= shape[axis];
      shape.erase(axis);
    } else if (shape.size() < 5) {
      const Index factor = shape[axis] % 2 == 0 ? 2 : 1;
      shape[axis] /= factor;
      shape.insert(axis, factor);
    }
    if (random_.chance(0.5) || axis == 0) return add(Reshape{}, {x}, {net_.ints(shape)});
    const ValueId batch = net_.add(Gather{}, {net_.add(ShapeOf{}, {x.id}), net_.ints({0})});
    keep(net_.add(Reshape{}, {x.id, net_.add(Concat{}, {batch, net_.ints(shape.slice(1, shape.size()))})}), shape);
  }

  void add_concat(const Known& x, Index axis) {
    const auto fits = [&](Shape other) {
      if (other.size() == x.shape.size()) other[axis] = x.shape[axis];
      return other == x.shape;
    };
    std::vector<Known> parts = {x, partner(x, fits)};
    if (random_.chance(0.3)) parts.insert(parts.begin(), partner(x, fits));
    add(Concat{axis}, parts);
  }

  void add_node() {
    using enum Unary::Kind;
    const Known x = random_.chance(0.7) ? values_.back() : any();
    const int rank = x.shape.size();
    const Index axis = random_.chance(0.4) ? rank - 1 : random_.between(0, rank - 1);
    const Index size = x.shape[axis];
    const auto on_axis = [&](Index value) { return net_.ints({value}); };
    switch (random_.between(0, 17)) {
      case 0:
      case 1:
      case 2: return rank >= 3 ? add_windowed(x) : add_reshape(x, axis);
      case 3:
      case 4:
      case 5: return add_arithmetic(x);
      case 6: return add(Unary{random_.pick({Tanh, Sigmoid, Neg, HardSwish, Abs})}, {x});
      case 7: return add(random_.pick({kRelu, Clamp{{-0.5F, 1}}}), {x});
      case 8: return add(Transpose{random_.permutation(rank)}, {x});
      case 9:
        return add(
            rank >= 3 ? random_.pick({to_channels_first(rank), to_channels_last(rank)}) : Transpose{Ints::iota(rank)},
            {x});
      case 10: return add_reshape(x, axis);
      case 11: return add_concat(x, axis);
      case 12: return size >= 2 ? add(Split{axis}, {x}, {}, 2) : add_concat(x, axis);
      case 13:
        return add(
            Slice{}, {x},
            {on_axis(random_.between(0, size - 1)), on_axis(size), on_axis(axis), on_axis(random_.pick({1, 1, 2}))});
      case 14:
        return add(Pad{}, {x}, {net_.ints({random_.between(0, 1), random_.between(0, 2)}), kNoValue, on_axis(axis)});
      case 15:
        return add(Reduce{random_.pick({Reduce::Kind::Mean, Reduce::Kind::Max}), rank <= 2 || random_.chance(0.6)}, {x},
                   {on_axis(axis)});
      case 16:
        return add(MatMul{}, {x},
                   {product_weights({x.shape.back(), random_.pick({x.shape.back(), Index{7}})}, x.shape.back())});
      default:
        if (random_.chance(0.5)) return add(Softmax{axis}, {x});
        return add(Resize{.axes = {axis}, .mode = random_.pick({Resize::Mode::Nearest, Resize::Mode::Linear})}, {x},
                   {kNoValue, kNoValue, on_axis(random_.between(1, 2 * size))});
    }
  }

  Net& net_;
  Random& random_;
  bool quantized_;
  Element shared_element_;
  std::vector<Known> values_;
};

std::uint64_t count_from(const char* variable, std::uint64_t otherwise) {
  const char* asked = std::getenv(variable);
  return asked != nullptr ? std::stoull(asked) : otherwise;
}

std::uint64_t graph_count() { return count_from("ULNA_RANDOM_GRAPHS", 1000); }

/// Nearly every node is a kernel to build.
std::uint64_t opencl_graph_count() { return count_from("ULNA_RANDOM_OPENCL_GRAPHS", 2); }

/// The largest magnitude of any float in the graph. A difference of two such values has their error, however small it
/// is.
double largest_value(const Net& net) {
  std::vector<ValueId> floats;
  for (ValueId id = 0; id < net.graph().value_count(); ++id) {
    if (net.type(id).is_float32()) floats.push_back(id);
  }
  double largest = 0;
  for (const Tensor& tensor : run_reference(net.model(floats), net.inputs)) {
    for (const float value : tensor.values<float>()) largest = std::max<double>(largest, std::abs(value));
  }
  return largest;
}

TEST(RandomGraphs, InFloatsMatchTheReference) {
  for (std::uint64_t seed = 0; seed < graph_count(); ++seed) {
    Net net(seed);
    const std::vector<ValueId> outputs = GraphGrower(net, false).grow(net.random.between(3, 30));
    ASSERT_TRUE(matches_reference(net, outputs, {.absolute = 1e-5 * largest_value(net)})) << "seed " << seed;
  }
}

/// In bytes.
Index largest_tensor(const Net& net) {
  auto largest = static_cast<Index>(kMostElements * sizeof(float));
  for (ValueId id = 0; id < net.graph().value_count(); ++id) {
    if (net.graph().constant(id) != nullptr) largest = std::max(largest, net.type(id).byte_size());
  }
  return largest;
}

TEST(RandomGraphs, CutAnywhereBetweenHostAndDeviceMatchTheReference) {
  for (std::uint64_t seed = 0; seed < graph_count(); ++seed) {
    Net net(seed);
    const Model model = net.model(GraphGrower(net, false).grow(net.random.between(3, 30)));
    const double share = net.random.pick({0.0, 0.1, 0.4});
    FakeDevice device{.declines = [&](const Node& /*node*/) { return net.random.chance(share); },
                      .largest_allocation = net.random.pick({largest_tensor(net), Index{1} << 30})};
    const bool fallback = net.random.chance(0.5);
    const Program program = device.compile(model, {.fallback = fallback, .threads = 1});
    Runner runner(program);
    runner.run(net.inputs);
    const std::vector<Tensor> got = runner.run(net.inputs);
    const std::vector<Tensor> want = run_reference(model, net.inputs);
    const Tolerance tolerance{.absolute = 1e-5 * largest_value(net)};
    for (std::size_t i = 0; i < want.size(); ++i) ASSERT_TRUE(is_close(got[i], want[i], tolerance)) << "seed " << seed;
    if (std::ranges::all_of(program.nodes(), [](const NodeInfo& node) { return node.backend == "fake"; })) {
      ASSERT_LE(std::ranges::count(stages_of(program), 'D'), 1) << "seed " << seed;
      ASSERT_TRUE(fallback || stages_of(program).find('H') == std::string::npos) << "seed " << seed;
    }
  }
}

/// A node may be one step off, which the next ones can widen without limit. So every quantised tensor is compared, in
/// order: the first that differs had equal inputs, and must be within a step. Where none does, the outputs must be
/// equal.
class QdqGraph {
 public:
  explicit QdqGraph(std::uint64_t seed)
      : net_(seed),
        model_(net_.model(GraphGrower(net_, true).grow(net_.random.between(2, 12)))),
        laid_open_(net_.model(quantized_values())),
        want_(run_reference(model_, net_.inputs)),
        want_inside_(run_reference(laid_open_, net_.inputs)) {}

  /// Returns whether no tensor differed.
  bool check(const Options& options) const {
    const std::vector<Tensor> inside = Runner(compile(laid_open_, options)).run(net_.inputs);
    for (std::size_t i = 0; i < inside.size(); ++i) {
      EXPECT_TRUE(is_close(inside[i], want_inside_[i], {.steps = 1}, true));
      if (!is_close(inside[i], want_inside_[i], {.steps = 0}, true)) return false;
    }
    const std::vector<Tensor> got = Runner(compile(model_, options)).run(net_.inputs);
    for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(is_close(got[i], want_[i], {.of_largest = 0}));
    return true;
  }

 private:
  std::vector<ValueId> quantized_values() const {
    std::vector<ValueId> values;
    for (ValueId id = 0; id < net_.graph().value_count(); ++id) {
      if (net_.type(id).quant && net_.graph().constant(id) == nullptr) values.push_back(id);
    }
    return values;
  }

  Net net_;
  Model model_;
  Model laid_open_;
  std::vector<Tensor> want_;
  std::vector<Tensor> want_inside_;
};

TEST(RandomGraphs, InQdqFormMatchTheReference) {
  std::uint64_t runs = 0;
  std::uint64_t equal_runs = 0;
  for (std::uint64_t seed = 0; seed < graph_count() && !HasFailure(); ++seed) {
    const QdqGraph graph(seed);
    for_each_isa([&](std::string_view isa) {
      SCOPED_TRACE(fmt::format("{}, seed {}", isa, seed));
      ++runs;
      if (graph.check({.fallback = false, .threads = 2})) ++equal_runs;
    });
  }
  EXPECT_GT(equal_runs, runs / 4);
}

using OpenClRandomGraphs = OpenCl;

/// The profiles take turns. `cpu` gets only what the device declines.
Options opencl_options_for(std::uint64_t seed) {
  Options options = opencl_options(seed % 2 == 0 ? opencl::Profile::Desktop : opencl::Profile::Mobile);
  options.backends.emplace_back("cpu");
  return options;
}

TEST_F(OpenClRandomGraphs, InFloatsMatchTheReference) {
  for (std::uint64_t seed = 0; seed < opencl_graph_count(); ++seed) {
    Net net(seed);
    const Model model = net.model(GraphGrower(net, false).grow(net.random.between(3, 20)));
    const std::vector<Tensor> got = Runner(compile(model, opencl_options_for(seed))).run(net.inputs);
    const std::vector<Tensor> want = run_reference(model, net.inputs);
    const Tolerance tolerance{.absolute = 1e-5 * largest_value(net)};
    for (std::size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(is_close(got[i], want[i], tolerance)) << "seed " << seed;
  }
}

TEST_F(OpenClRandomGraphs, InQdqFormMatchTheReference) {
  for (std::uint64_t seed = 0; seed < opencl_graph_count(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    QdqGraph(seed).check(opencl_options_for(seed));
  }
}

}  // namespace
}  // namespace ulna::test
