// The weights of recurrent layers. The builders copy what is pointed to.
#pragma once

#include "armnn/Exceptions.hpp"
#include "armnn/TensorFwd.hpp"

namespace armnn {
namespace detail {

#define ULNA_ARMNN_WEIGHTS(Name) \
  const T* m_##Name = nullptr;   \
  const T& Get##Name() const { return this->Deref(m_##Name); }

/// T is ConstTensor or TensorInfo.
template <class T>
struct GateWeights {
  const T& Deref(const T* weights) const {
    if (weights == nullptr) throw InvalidArgumentException("these weights of the LSTM are not set");
    return *weights;
  }
  ULNA_ARMNN_WEIGHTS(InputToInputWeights)
  ULNA_ARMNN_WEIGHTS(InputToForgetWeights)
  ULNA_ARMNN_WEIGHTS(InputToCellWeights)
  ULNA_ARMNN_WEIGHTS(InputToOutputWeights)
  ULNA_ARMNN_WEIGHTS(RecurrentToInputWeights)
  ULNA_ARMNN_WEIGHTS(RecurrentToForgetWeights)
  ULNA_ARMNN_WEIGHTS(RecurrentToCellWeights)
  ULNA_ARMNN_WEIGHTS(RecurrentToOutputWeights)
  ULNA_ARMNN_WEIGHTS(InputGateBias)
  ULNA_ARMNN_WEIGHTS(ForgetGateBias)
  ULNA_ARMNN_WEIGHTS(CellBias)
  ULNA_ARMNN_WEIGHTS(OutputGateBias)
};

template <class T>
struct LstmWeights : GateWeights<T> {
  ULNA_ARMNN_WEIGHTS(CellToInputWeights)
  ULNA_ARMNN_WEIGHTS(CellToForgetWeights)
  ULNA_ARMNN_WEIGHTS(CellToOutputWeights)
  ULNA_ARMNN_WEIGHTS(ProjectionWeights)
  ULNA_ARMNN_WEIGHTS(ProjectionBias)
  ULNA_ARMNN_WEIGHTS(InputLayerNormWeights)
  ULNA_ARMNN_WEIGHTS(ForgetLayerNormWeights)
  ULNA_ARMNN_WEIGHTS(CellLayerNormWeights)
  ULNA_ARMNN_WEIGHTS(OutputLayerNormWeights)
};

#undef ULNA_ARMNN_WEIGHTS

}  // namespace detail

struct LstmInputParams : detail::LstmWeights<ConstTensor> {};
struct LstmInputParamsInfo : detail::LstmWeights<TensorInfo> {};

}  // namespace armnn
