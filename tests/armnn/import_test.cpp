// What the command cannot show. test_layers.py and test_networks.py have the rest.
#include "formats/import.hpp"

#include <armnn_schema_generated.h>
#include <gtest/gtest.h>

#include <bit>

#include "ulna/ulna.hpp"

namespace ulna {
namespace {

namespace s = armnn_schema;

/// A Constant that holds {3, 4}, a StandIn named "swap", and an Output.
SharedBytes constant_and_stand_in() {
  flatbuffers::FlatBufferBuilder b;
  const std::vector<std::uint32_t> shape = {2};
  const auto info = s::CreateTensorInfoDirect(b, &shape, s::DataType::Float32);
  const auto base = [&](std::uint32_t index, const char* name) {
    const s::Connection previous(index - 1, 0);
    std::vector<flatbuffers::Offset<s::InputSlot>> inputs;
    std::vector<flatbuffers::Offset<s::OutputSlot>> outputs;
    if (index > 0) inputs.push_back(s::CreateInputSlot(b, 0, &previous));
    if (index < 2) outputs.push_back(s::CreateOutputSlot(b, 0, info));
    return s::CreateLayerBaseDirect(b, index, name, {}, &inputs, &outputs);
  };
  const std::vector<std::int32_t> bits = {std::bit_cast<std::int32_t>(3.0F), std::bit_cast<std::int32_t>(4.0F)};
  const auto tensor =
      s::CreateConstTensor(b, info, s::ConstTensorData::IntData, s::CreateIntDataDirect(b, &bits).Union());
  const std::vector layers = {
      s::CreateAnyLayer(b, s::Layer::ConstantLayer, s::CreateConstantLayer(b, base(0, "pair"), tensor).Union()),
      s::CreateAnyLayer(b, s::Layer::StandInLayer, s::CreateStandInLayer(b, base(1, "swap")).Union()),
      s::CreateAnyLayer(b, s::Layer::OutputLayer,
                        s::CreateOutputLayer(b, s::CreateBindableLayerBase(b, base(2, "y"))).Union()),
  };
  const std::vector<std::int32_t> output_ids = {2};
  b.Finish(s::CreateSerializedGraphDirect(b, &layers, nullptr, &output_ids));
  return aligned_copy(std::as_bytes(std::span(b.GetBufferPointer(), b.GetSize())));
}

TEST(ArmnnImport, ConstantsLieInTheFile) {
  const SharedBytes file = constant_and_stand_in();
  const ModelData model = import_model(file, "", {});
  const Entry& entry = model.entries[0];
  const auto* data = static_cast<const std::byte*>(entry.graph.constant(entry.tensors.at("pair"))->data());
  EXPECT_TRUE(std::less_equal()(file.bytes.data(), data) && std::less()(data, &file.bytes.back()));
}

TEST(ArmnnImport, StandInRunsTheOperatorOfItsName) {
  const SharedBytes file = constant_and_stand_in();
  CustomOperator swap;
  swap.run = [](const CustomNode& /*node*/, std::span<const Tensor> inputs) {
    Tensor y = inputs[0].clone();
    std::ranges::reverse(y.values<float>());
    return std::vector{y};
  };
  Runner runner{compile(load(file.bytes, file.owner, {.operators = {{"swap", swap}}}))};
  Tensor y = runner.run(std::vector<Tensor>{})[0];
  EXPECT_TRUE(std::ranges::equal(y.values<float>(), std::vector{4.0F, 3.0F}));
  EXPECT_THROW(compile(load(file.bytes)), Error);
}

}  // namespace
}  // namespace ulna
