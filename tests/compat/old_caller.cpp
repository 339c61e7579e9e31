// Ways of writing that Arm NN's applications have. This only has to compile, as C++14 and as C++17.
#include <armnn/ArmNN.hpp>
#include <armnn/BackendHelper.hpp>
#include <armnn/utility/NumericCast.hpp>
#include <armnn/utility/PolymorphicDowncast.hpp>
#include <unordered_map>

static_assert(armnn::GetDataTypeSize(armnn::DataType::QuantisedSymm16) == 2, "");
static_assert(armnn::ParseComputeDevice("GpuAcc") == armnn::Compute::GpuAcc, "");
static_assert(armnn::GetDataLayoutName(armnn::DataLayout::NDHWC)[1] == 'D', "");
static_assert(static_cast<int>(armnn::LayerType::Reduce) == 50 && static_cast<int>(armnn::LayerType::LastLayer) == 77,
              "");

void call_as_of_old(armnn::IRuntime& runtime, const armnn::BaseDescriptor& described,
                    const std::vector<float>& values) {
  using namespace armnn;
  INetworkPtr network(nullptr, nullptr);
  IOptimizedNetworkPtr optimized(nullptr, &IOptimizedNetwork::Destroy);
  network = INetwork::Create({BackendOptions("ShapeInferenceMethod", {{"InferAndValidate", true}})});

  const unsigned int sizes[] = {1, 2};
  const TensorInfo info(2, sizes, DataType::Float32), listed({1, 2}, DataType::QAsymmU8, 0.5f, 3),
      one({2}, DataType::Signed32);
  const ConstTensor weights(info, values), biases(one, values.data());
  const Convolution2dDescriptor convolution;
  network->AddConvolution2dLayer(convolution, "new");
  network->AddConvolution2dLayer(convolution, weights, "old");
  network->AddConvolution2dLayer(convolution, weights, biases);
  network->AddConvolution2dLayer(convolution, weights, EmptyOptional(), nullptr);
  network->AddFullyConnectedLayer(FullyConnectedDescriptor(), weights, Optional<ConstTensor>(biases));
  network->AddFullyConnectedLayer(FullyConnectedDescriptor(), weights, biases, "old");
  network->AddFullyConnectedLayer(FullyConnectedDescriptor(), Optional<ConstTensor>(weights), EmptyOptional());
  network->AddPermuteLayer(PermuteDescriptor({0, 2, 3, 1}));
  network->AddTransposeLayer(TransposeDescriptor({1, 0}));
  network->AddReshapeLayer(ReshapeDescriptor({1, 2}));
  network->AddTileLayer(TileDescriptor({2, 3}));
  network->AddPadLayer(PadDescriptor({{0, 0}, {1, 1}}));
  network->AddElementwiseBinaryLayer(BinaryOperation::Add, "sum");
  network->AddGatherLayer("old");
  network->AddSoftmaxLayer(*PolymorphicDowncast<const SoftmaxDescriptor*>(&described));

  std::vector<std::string> messages;
  const OptimizerOptions plain(false, false);
  Optimize(*network, {Compute::CpuAcc, Compute::CpuRef}, runtime.GetDeviceSpec(), plain, messages);
  optimized = Optimize(*network, {"CpuAcc"}, runtime.GetDeviceSpec(), OptimizerOptionsOpaque(true, false),
                       Optional<std::vector<std::string>&>(messages));
  const INetworkProperties oldest(true, true), older(true, MemorySource::Malloc, MemorySource::Malloc),
      latest(MemorySource::Undefined, MemorySource::Undefined, true);
  IgnoreUnused(oldest, older, latest, listed, numeric_cast<int>(messages.size()));

  std::unordered_map<LayerGuid, BackendId> places;
  places[optimized->GetGuid()] = Compute::CpuRef;
  ARMNN_LOG(info) << runtime.GetDeviceSpec().GetSupportedBackends() << (places.begin()->second == "CpuRef");
  GetILayerSupportByBackendId(Compute::CpuRef)->IsFloorSupported(info, info, messages[0]);
}
