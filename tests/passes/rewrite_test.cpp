// Each rewrite, and the near misses that it must leave alone. Every graph is also held to the reference.
#include "graph/ops/indexing.hpp"
#include "passes/optimize.hpp"
#include "passes/rewriter.hpp"
#include "support/layers.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;

Graph optimized(const Net& net, const std::vector<ValueId>& outputs) {
  Graph graph = net.graph();
  graph.set_outputs(outputs);
  graph.sort();
  optimize(graph);
  return graph;
}

/// The operators that are left, in order; or what went wrong.
std::string rewritten(const Net& net, const std::vector<ValueId>& outputs, const Tolerance& tolerance = {}) {
  const Model model = net.model(outputs);
  const std::vector<Tensor> want = run_reference(model, net.inputs);
  for (const char* backend : {"ref", "cpu"}) {
    const std::vector<Tensor> got = Runner(compile(model, {.backends = {backend}})).run(net.inputs);
    for (std::size_t i = 0; i < got.size(); ++i) {
      const auto close = is_close(got[i], want[i], tolerance, net.type(outputs[i]).quant != nullptr);
      if (!close) return fmt::format("on {}: {}", backend, close.message());
    }
  }
  const Graph graph = optimized(net, outputs);
  std::string names;
  for (const Node& node : graph.nodes()) names += fmt::format("{}{}", names.empty() ? "" : " ", node.op.name());
  return names;
}

ValueId pad(Net& net, ValueId x, const Ints& amounts, ValueId value = kNoValue, Pad::Mode mode = Pad::Mode::Constant) {
  return net.add(Pad{mode}, {x, net.ints(amounts), value});
}

ValueId reshape(Net& net, ValueId x, const Shape& shape) { return net.add(Reshape{}, {x, net.ints(shape)}); }

ValueId dequantize(Net& net, ValueId x) { return net.add(Convert{}, {x}); }

TEST(Folding, ComputesConstantsAndDropsDeadNodes) {
  Net net;
  const ValueId x = net.input({4});
  net.add(Unary{Unary::Kind::Exp}, {x});
  EXPECT_EQ(rewritten(net, {binary(net, Sub, x, binary(net, Mul, net.weights({4}), net.weights({4})))}), "Binary");
}

TEST(Folding, LeavesAHugeFillToRun) {
  Net net;
  EXPECT_EQ(rewritten(net, {net.add(Expand{}, {net.weights({}), net.ints({2048, 1024})})}), "Expand");
}

TEST(Folding, SeesThroughShapeArithmeticOnUnknownSizes) {
  Net net;
  const ValueId x = net.dynamic_input({2, 5, 12});
  const ValueId sizes = net.add(ShapeOf{}, {x});
  const auto target = [&](ValueId leading) { return net.add(Concat{}, {leading, net.ints({3, 4})}); };
  EXPECT_EQ(rewritten(net, {net.add(Reshape{}, {x, target(slice(net, sizes, 0, 0, 2))})}), "Reshape");
  const ValueId swapped = net.add(Gather{}, {sizes, net.ints({1, 0})});
  EXPECT_EQ(rewritten(net, {net.add(Reshape{}, {x, target(swapped)})}), "ShapeOf Gather Concat Reshape");
}

TEST(Folding, MeasuresEachUnknownSizeOnce) {
  Net net;
  const ValueId x = net.dynamic_input({4, 4});
  const ValueId y = net.add(Unary{Unary::Kind::Exp}, {x});
  const auto filled = [&](ValueId like, Index axis) {
    return net.add(Expand{}, {net.input({1}), net.add(Gather{}, {net.add(ShapeOf{}, {like}), net.ints({axis})})});
  };
  EXPECT_EQ(rewritten(net, {filled(x, 0), filled(y, 0)}), "ShapeOf Gather Expand Expand");
  EXPECT_EQ(rewritten(net, {filled(x, 0), filled(y, 1)}), "ShapeOf Gather Expand Gather Expand");
  EXPECT_EQ(rewritten(net, {filled(x, 0), filled(net.dynamic_input({4, 4}), 0)}),
            "ShapeOf Gather Expand ShapeOf Gather Expand");
}

TEST(Simplify, DropsWhatDoesNothing) {
  Net net;
  const ValueId x = net.input({3, 3});
  const ValueId same = binary(net, Mul, net.scalar(DType::Float32, 1), pad(net, slice(net, x, 1, 0, 99), {0, 0, 0, 0}));
  EXPECT_EQ(rewritten(net, {reshape(net, reshape(net, same, {9}), {3, 3})}), "");
  EXPECT_EQ(rewritten(net, {slice(net, x, 1, -1, -99, -1)}), "Slice");
  EXPECT_EQ(rewritten(net, {pad(net, x, {0, 1, 0, -1})}), "Pad");
  EXPECT_EQ(rewritten(net, {net.add(Transpose{{1, 0}}, {x})}), "Transpose");
  EXPECT_EQ(rewritten(net, {binary(net, Mul, x, reshape(net, net.scalar(DType::Float32, 1), {1, 1, 1}))}), "Binary");
}

TEST(Simplify, ComputesHalfFloatsInFloat32ButKeepsACast) {
  Net net;
  const ValueId half = net.input({7}, {DType::Float16});
  const ValueId y = net.add(Unary{Unary::Kind::Tanh}, {net.add(Unary{Unary::Kind::Exp}, {half})});
  EXPECT_EQ(rewritten(net, {y}, {.of_largest = 1e-3}), "Convert Unary Unary Convert");
  const ValueId rounded = net.add(Cast{DType::Float32}, {net.add(Cast{DType::Float16}, {net.input({7})})});
  EXPECT_EQ(rewritten(net, {rounded}, {.of_largest = 0}), "Cast Cast");
}

TEST(Absorb, FoldsBatchNormAndActivation) {
  Net net;
  const ValueId y = conv(net, net.input({1, 6, 6, 3}), 6, 3);
  const ValueId normed = binary(net, Add, net.weights({1, 1, 6}),
                                binary(net, Mul, binary(net, Sub, y, net.weights({6})), net.weights({6})));
  EXPECT_EQ(rewritten(net, {binary(net, Min, net.add(kRelu, {normed}), net.scalar(DType::Float32, 0.25))}), "Conv");
  EXPECT_EQ(rewritten(net, {binary(net, Mul, y, net.weights({6, 1}))}), "Conv Binary") << "along the width";
  EXPECT_EQ(rewritten(net, {binary(net, Sub, net.weights({6}), y)}), "Conv Binary") << "the other way round";
  EXPECT_EQ(rewritten(net, {binary(net, Mul, net.add(kRelu, {y}), net.weights({6}))}), "Conv Binary")
      << "after the clamp";
  EXPECT_EQ(rewritten(net, {y, net.add(kRelu, {y})}), "Conv Clamp") << "the unclamped value is needed too";
  EXPECT_EQ(rewritten(net, {net.add(Clamp{{-2, -1}}, {net.add(kRelu, {y})})}), "Conv") << "disjoint ranges";
}

TEST(Absorb, ScalesEachLayoutOfWeights) {
  Net net;
  const ValueId x = net.input({1, 4, 4, 6});
  const ValueId products[] = {
      net.add(Conv{.layout = WeightLayout::OIK, .groups = 2}, {x, net.weights({6, 3, 2, 2})}),
      net.add(Conv{.layout = WeightLayout::KO, .groups = 0}, {x, net.weights({1, 2, 2, 6})}),
      net.add(ConvTranspose{.layout = WeightLayout::IOK, .groups = 2}, {x, net.weights({6, 3, 2, 2})}),
      net.add(MatMul{}, {x, net.weights({6, 6})}),
      net.add(MatMul{.transpose_b = true}, {x, net.weights({6, 6})}),
  };
  for (const ValueId y : products) {
    EXPECT_EQ(rewritten(net, {binary(net, Div, y, net.constant(net.random.reals({6}, 1, 2)))}),
              net.graph().producer(y)->op.name());
  }
}

TEST(Absorb, FoldsZeroPadding) {
  Net net;
  const ValueId x = net.input({1, 6, 6, 3});
  const Ints border = {0, 1, 0, 0, 0, 2, 1, 0};
  const auto valid_conv = [&](ValueId input) { return conv(net, input, 4, 3, {.strides = {2, 2}}); };
  EXPECT_EQ(rewritten(net, {valid_conv(pad(net, x, border))}), "Conv");
  EXPECT_EQ(rewritten(net, {valid_conv(pad(net, x, border, net.scalar(DType::Float32, 1)))}), "Pad Conv");
  EXPECT_EQ(rewritten(net, {valid_conv(pad(net, x, border, kNoValue, Pad::Mode::Edge))}), "Pad Conv");
  EXPECT_EQ(rewritten(net, {valid_conv(pad(net, x, {0, 1, 1, 1, 0, 1, 1, 0}))}), "Pad Conv") << "channels too";
  EXPECT_EQ(rewritten(net, {conv(net, pad(net, x, border), 4, 3)}), "Pad Conv") << "a Same mode";

  const Pool max{.kind = Pool::Kind::Max, .kernel = {3, 3}};
  EXPECT_EQ(rewritten(net, {net.add(max, {pad(net, net.add(kRelu, {x}), border)})}), "Clamp Pool");
  EXPECT_EQ(rewritten(net, {net.add(max, {pad(net, x, border)})}), "Pad Pool") << "zeros can win";
  Pool average{.kind = Pool::Kind::Average, .kernel = {3, 3}};
  EXPECT_EQ(rewritten(net, {net.add(average, {pad(net, x, border)})}), "Pool");
  average.window.before = {1, 1};
  EXPECT_EQ(rewritten(net, {net.add(average, {pad(net, x, border)})}), "Pad Pool") << "its own padding does not count";
}

TEST(Transposes, CancelBetweenConvolutions) {
  Net net;
  const ValueId a = channels_first_conv(net, net.input({2, 3, 5, 7}), 8, 3);
  const ValueId gate = net.add(Unary{Unary::Kind::Tanh}, {net.add(Reduce{Reduce::Kind::Mean}, {a, net.ints({2, 3})})});
  const std::vector<ValueId> halves = net.add_many(Split{1}, {binary(net, Mul, a, gate)}, 2);
  ValueId y = net.add(Concat{1}, {halves[1], binary(net, PRelu, halves[0], net.weights({4, 1, 1}))});
  y = pad(net, slice(net, y, 3, 1, 6), {0, 1, 0, 0, 0, 0, 0, 0});
  y = net.add(Resize{}, {y, kNoValue, kNoValue, net.ints({2, 9, 10, 10})});
  EXPECT_EQ(rewritten(net, {channels_first_conv(net, y, 4)}),
            "Transpose Conv Reduce Unary Binary Split Binary Concat Slice Pad Conv Resize Transpose");
}

TEST(Transposes, CancelAroundAChannelShuffle) {
  Net net;
  const ValueId a = channels_first_conv(net, net.input({2, 3, 5, 7}), 6);
  const ValueId shuffled =
      reshape(net, net.add(Transpose{{0, 2, 1, 3, 4}}, {reshape(net, a, {2, 2, 3, 5, 7})}), {2, 6, 5, 7});
  EXPECT_EQ(rewritten(net, {channels_first_conv(net, shuffled, 4)}),
            "Transpose Conv Reshape Transpose Reshape Conv Transpose");
  const ValueId mixed = reshape(net, a, {2, 30, 7});
  EXPECT_EQ(rewritten(net, {net.add(Transpose{{0, 2, 1}}, {mixed})}), "Transpose Conv Transpose Reshape");
  EXPECT_EQ(rewritten(net, {net.add(Transpose{{1, 0}}, {reshape(net, a, {4, 105})})}),
            "Transpose Conv Transpose Reshape Transpose")
      << "the Reshape mixes all the axes";
}

TEST(Transposes, SettleAroundAnAxisOfSizeOne) {
  Net net;
  const ValueId swapped = net.add(Transpose{{0, 2, 1, 3}}, {net.input({1, 2, 3, 5})});
  EXPECT_EQ(rewritten(net, {net.add(Transpose{{1, 0, 2}}, {reshape(net, swapped, {1, 6, 5})})}), "Transpose Reshape");
}

TEST(Rewriter, StopsRulesThatNeverSettle) {
  Net net;
  net.graph().set_outputs({net.add(kRelu, {net.input({1})})});
  const Rule again = [](Rewriter& r, const Node& node) {
    return r.replace(node.outputs[0], r.rebuild(node, node.op, node.inputs));
  };
  Rewriter(net.graph()).run({&again, 1});
  EXPECT_EQ(net.graph().node_count(), 1);
}

TEST(Transposes, FoldIntoAMatMul) {
  Net net;
  const ValueId x = net.input({5, 5});
  EXPECT_EQ(rewritten(net, {net.add(MatMul{}, {x, net.add(Transpose{{1, 0}}, {net.input({4, 5})})})}), "MatMul");
  EXPECT_EQ(rewritten(net, {net.add(MatMul{}, {x, net.add(Transpose{{1, 0, 2}}, {net.input({5, 5, 5})})})}),
            "Transpose MatMul");
}

TEST(Qdq, FoldsIntoQuantizedNodes) {
  Net net;
  const ValueId x = dequantize(net, net.input({1, 5, 5, 4}, net.random.bytes(DType::UInt8)));
  const auto weights = [&](int axis) {
    const Quantization quant{.scales = {0.01F, 0.002F, 0.005F, 0.004F}, .zero_points = {0, 0, 0, 0}, .axis = axis};
    return dequantize(net, net.weights({4, 1, 1, 4}, {DType::Int8, std::make_shared<const Quantization>(quant)}));
  };
  const auto quantize = [&](ValueId y) { return net.add(Convert{}, {y}, net.random.bytes(DType::UInt8, 3)); };
  const ValueId y = net.add(kRelu, {net.add(Conv{}, {x, weights(0), net.weights({4})})});
  EXPECT_EQ(rewritten(net, {quantize(y)}), "Conv");
  EXPECT_EQ(rewritten(net, {quantize(binary(net, Add, x, x))}), "Binary");
  EXPECT_EQ(rewritten(net, {quantize(net.add(Pool{.kernel = {2, 2}}, {x}))}), "Convert Pool");
  EXPECT_EQ(rewritten(net, {quantize(y), y}), "Convert Conv Convert") << "the float result is needed too";
  EXPECT_EQ(rewritten(net, {quantize(net.add(Conv{}, {x, weights(3)}))}), "Convert Conv Convert")
      << "scales along the input channels";
  const ValueId rounded = dequantize(net, quantize(net.input({9})));
  EXPECT_EQ(rewritten(net, {rounded}), "Convert Convert") << "a trip through bytes rounds";
}

TEST(Activations, AreFoundWhereSpeltOut) {
  using enum Unary::Kind;
  Net net;
  const ValueId x = net.input(net.random.reals({3, 50}, -5, 5));
  const auto c = [&](double value) { return net.scalar(DType::Float32, value); };
  const auto f = [&](Unary::Kind kind, ValueId of) { return net.add(Unary{kind, 1 / 6.F, 0.5F}, {of}); };
  const auto op = [&](Binary::Kind kind, ValueId a, ValueId b) { return binary(net, kind, a, b); };
  const auto gelu = [&](double root, double one) {
    return op(Mul, op(Mul, x, op(Add, f(Erf, op(Div, x, c(root))), c(one))), c(0.5));
  };
  const auto gelu_tanh = [&](double weight) {
    const ValueId cubic = op(Mul, c(0.7978845608), op(Add, x, op(Mul, op(Pow, x, c(3)), c(weight))));
    return op(Mul, op(Mul, c(0.5), x), op(Add, c(1), f(Tanh, cubic)));
  };
  const auto hard_swish = [&](float top) {
    return op(Div, op(Mul, x, net.add(Clamp{{0, top}}, {op(Add, x, c(3))})), c(6));
  };
  for (const ValueId y : {op(Mul, f(Sigmoid, x), x), op(Mul, x, f(HardSigmoid, x)), hard_swish(6), gelu(1.4142135, 1),
                          gelu_tanh(0.044715)}) {
    EXPECT_EQ(rewritten(net, {y}), "Unary");
  }
  for (const ValueId y :
       {op(Mul, f(Sigmoid, x), f(Neg, x)), hard_swish(5), gelu(1.414, 1), gelu(1.4142135, 1.01), gelu_tanh(0.0447)}) {
    EXPECT_TRUE(rewritten(net, {y}).ends_with(" Binary"));
  }
}

TEST(Norms, AreFoundWhereSpeltOut) {
  using enum Unary::Kind;
  Net net;
  const ValueId x = net.input({3, 5, 5});
  const ValueId scale = net.weights({5});
  const ValueId bias = net.weights({1, 5});
  const auto f = [&](Unary::Kind kind, ValueId of) { return net.add(Unary{kind}, {of}); };
  const auto op = [&](Binary::Kind kind, ValueId a, ValueId b) { return binary(net, kind, a, b); };
  const auto mean = [&](ValueId of, const Ints& axes = {-1}) {
    return net.add(Reduce{Reduce::Kind::Mean}, {of, net.ints(axes)});
  };
  const auto spread = [&](ValueId squares, const Ints& axes = {2}) {
    return op(Add, mean(squares, axes), net.scalar(DType::Float32, 0.01));
  };
  const auto divided = [&](ValueId d, const Ints& axes = {2}) {
    return op(Div, d, f(Sqrt, spread(f(Square, d), axes)));
  };
  const auto keras = [&](ValueId centre) {
    const ValueId factor = op(Mul, f(Rsqrt, spread(op(SquaredDifference, x, mean(x)))), scale);
    return op(Add, op(Mul, x, factor), op(Sub, bias, op(Mul, centre, factor)));
  };
  const ValueId d = op(Sub, x, mean(x));
  const ValueId inverse_root = op(Div, net.scalar(DType::Float32, 1), f(Sqrt, spread(op(Mul, x, x))));
  for (const ValueId y :
       {op(Add, op(Mul, divided(d), scale), bias), divided(op(Sub, x, mean(x, {1, 2})), {1, 2}),
        op(Mul, scale, op(Mul, x, inverse_root)), op(Mul, f(Rsqrt, spread(f(Square, d))), d), keras(mean(x))}) {
    EXPECT_EQ(rewritten(net, {y}), "Norm");
  }
  EXPECT_EQ(rewritten(net, {divided(op(Sub, x, mean(x, {1})))}), "Reduce Binary Norm") << "only the RMS is a norm";
  EXPECT_EQ(rewritten(net, {op(Mul, op(Add, divided(d), bias), scale)}), "Norm Binary") << "the bias is scaled too";
  EXPECT_EQ(rewritten(net, {op(Mul, divided(d), net.weights({5, 1}))}), "Norm Binary") << "a scale for each row";
  for (const ValueId y :
       {divided(x, {1}), op(Div, x, f(Sqrt, spread(f(Square, d)))), op(Div, x, f(Sqrt, spread(f(Abs, x)))),
        op(Div, x, f(Rsqrt, spread(f(Square, x)))), keras(mean(x, {1})), keras(mean(d))}) {
    EXPECT_EQ(rewritten(net, {y}).find("Norm"), std::string::npos);
  }
}

TEST(Qdq, FoldsAFirstLayerBehindItsTranspose) {
  Net net;
  const ValueId x = dequantize(net, net.input({1, 3, 9, 8}, net.random.bytes(DType::UInt8)));
  const ValueId w = dequantize(net, net.weights({5, 3, 3, 3}, net.random.bytes(DType::Int8)));
  const ValueId y = net.add(Conv{}, {net.add(to_channels_last(4), {x}), w});
  EXPECT_EQ(rewritten(net, {net.add(Convert{}, {y}, net.random.bytes(DType::UInt8, 8))}), "Transpose Conv");
}

TEST(LessWork, ConvolvesBeforeEnlarging) {
  using enum Resize::Mode;
  Net net;
  const ValueId x = net.input({2, 5, 4, 6});
  const auto sized = [&](Resize::Mode mode, const Shape& sizes) {
    return net.add(Resize{.mode = mode}, {x, kNoValue, kNoValue, net.ints(sizes)});
  };
  const auto doubled = [&](ValueId from, const Ints& axes) {
    return net.add(Resize{.axes = axes, .mode = Linear}, {from, kNoValue, net.constant(net.random.reals({2}, 2, 2))});
  };
  EXPECT_EQ(rewritten(net, {conv(net, sized(Linear, {2, 11, 9, 6}), 3)}), "Conv Resize");
  EXPECT_EQ(rewritten(net, {net.add(kRelu, {conv(net, sized(Nearest, {2, 11, 9, 6}), 6)})}), "Conv Resize");
  EXPECT_EQ(rewritten(net, {net.add(kRelu, {conv(net, doubled(x, {1, 2}), 5)})}), "Conv Resize Clamp");
  EXPECT_EQ(rewritten(net, {conv(net, doubled(x, {1, 3}), 5)}), "Resize Conv") << "channels are blended";
  EXPECT_EQ(rewritten(net, {conv(net, sized(Linear, {2, 11, 9, 7}), 3)}), "Resize Conv") << "likewise";
  EXPECT_EQ(rewritten(net, {conv(net, sized(Linear, {2, 3, 3, 6}), 3)}), "Resize Conv") << "it shrinks";
  EXPECT_EQ(rewritten(net, {conv(net, doubled(x, {1, 2}), 7)}), "Resize Conv") << "more to resize";
  EXPECT_EQ(rewritten(net, {conv(net, doubled(x, {1, 2}), 3, 3)}), "Resize Conv");
  EXPECT_EQ(rewritten(net, {conv(net, doubled(x, {1, 2}), 3, 1, {.before = {1, 0}})}), "Resize Conv");
  EXPECT_EQ(rewritten(net, {conv(net, doubled(x, {1, 2}), 3, 1, {.strides = {1, 2}})}), "Resize Conv");
}

TEST(LessWork, GathersTheRowsThatAOneHotPicks) {
  for (const DType dtype : {DType::Int32, DType::Int64}) {
    Net net;
    const std::vector<Index> values = {0, 3, -1, 4, 2, INT32_MIN, INT32_MAX, 1};
    const ValueId classes = net.input(tensor_of_ints(dtype, {2, 4, 1}, values));
    const auto product = [&](const std::vector<Index>& labels, const Tensor& table, bool transposed = false) {
      const ValueId matches = binary(net, Equal, classes, net.constant(tensor_of_ints(dtype, {1, 4}, labels)));
      return net.add(MatMul{.transpose_b = transposed},
                     {net.add(Cast{}, {matches}), net.constant(table), net.weights({7})});
    };
    const auto table = [&](const Shape& shape) { return net.random.reals(shape, -1, 1); };
    EXPECT_EQ(rewritten(net, {product({0, 1, 2, 3}, table({4, 7}))}), "Squeeze Clamp Binary Gather Binary");
    EXPECT_EQ(rewritten(net, {net.add(kRelu, {product({0, 1, 2, 3}, table({7, 4}), true)})}),
              "Squeeze Clamp Binary Gather Binary");
    EXPECT_EQ(rewritten(net, {product({0, 1, 1, 3}, table({4, 7}))}), "Binary Cast MatMul");
    Tensor infinite = table({4, 7});
    infinite.values<float>()[9] = HUGE_VALF;
    EXPECT_EQ(rewritten(net, {product({0, 1, 2, 3}, infinite)}), "Binary Cast MatMul");
  }
}

TEST(Strides, AreHoistedIntoProducers) {
  for (const Index size : {8, 9}) {
    Net net;
    const ValueId x = net.input({1, size, size, 4});
    const ValueId block = net.add(kRelu, {binary(net, Add, x, conv(net, conv(net, x, 3, 3), 4))});
    const auto strided = [&](Index stride) { return conv(net, block, 5, 1, {.strides = {stride, stride}}); };
    const auto first_width = [&](const std::vector<ValueId>& outputs) {
      EXPECT_TRUE(matches_reference(net, outputs));
      const Graph graph = optimized(net, outputs);
      return graph.type(graph.node(0).outputs[0]).shape[2];
    };
    EXPECT_EQ(first_width({strided(2), strided(2)}), (size + 1) / 2);
    EXPECT_EQ(first_width({strided(2), strided(3)}), size) << "the readers skip other cells";
    EXPECT_EQ(first_width({strided(2), block}), size) << "every cell is needed";
    EXPECT_EQ(first_width({conv(net, block, 5, 1, {.strides = {2, 2}, .before = {1, 1}})}), size)
        << "padding shifts the cells";
  }
}

}  // namespace
}  // namespace ulna::test
