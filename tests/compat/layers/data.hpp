// Tensors as real numbers, for the cases and their plain loops.
#pragma once

#include <armnn/ArmNN.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace armnn::test {

using Ints = std::vector<int>;
using Bytes = std::vector<uint8_t>;

struct Data {
  Data(const Ints& shape, std::vector<float> values, DataType type = DataType::Float32, float scale = 1,
       int offset = 0);

  bool has(const Ints& at) const;
  /// 0 outside of the tensor.
  float operator()(const Ints& at) const;
  Data as(DataType type, float scale = 1, int offset = 0) const { return {shape, values, type, scale, offset}; }

  Bytes encode() const;
  /// What those bytes mean in a tensor like this.
  std::vector<float> decode(const Bytes& bytes) const;
  /// Empty if `got` is this: floats to their precision, integers exactly, and quantised values within a step.
  std::string difference(const std::vector<float>& got) const;

  Ints shape;
  std::vector<float> values;
  TensorInfo info;
};

void for_each(const Ints& shape, const std::function<void(const Ints& at)>& visit);
Data generate(const Ints& shape, const std::function<float(const Ints& at)>& element);
/// Multiples of 1/8 in [-2, 2], times `factor`, which all the types of the cases hold exactly. The same everywhere.
Data noise(const Ints& shape, unsigned seed = 0, float factor = 1);
/// The result's axis i is x's axis order[i].
Data transposed(const Data& x, const Ints& order);
/// From channels last.
Data laid_out(DataLayout layout, const Data& x);

}  // namespace armnn::test

/// A function of the position `i`.
#define AT(...) [&]([[maybe_unused]] const Ints& i) -> float { return __VA_ARGS__; }
