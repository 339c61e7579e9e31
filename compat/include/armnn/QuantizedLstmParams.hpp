#pragma once

#include "armnn/LstmParams.hpp"

namespace armnn {

struct QuantizedLstmInputParams : detail::GateWeights<ConstTensor> {};
struct QuantizedLstmInputParamsInfo : detail::GateWeights<TensorInfo> {};

}  // namespace armnn
