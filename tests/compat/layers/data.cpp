#include "data.hpp"

#include <algorithm>
#include <armnnUtils/FloatingPointConverter.hpp>
#include <cmath>
#include <cstring>
#include <random>

namespace armnn::test {
namespace {

using armnnUtils::FloatingPointConverter;

float scale_at(const Data& x, size_t index) {
  if (!x.info.HasMultipleQuantizationScales()) return x.info.GetQuantizationScale();
  const size_t axis = x.info.GetQuantizationDim().value();
  for (size_t i = axis + 1; i < x.shape.size(); ++i) index /= x.shape[i];
  return x.info.GetQuantizationScales()[index % x.shape[axis]];
}

/// Calls `use` with a number of the type's storage.
void with_integer(DataType type, const auto& use) {
  if (type == DataType::QAsymmU8 || type == DataType::Boolean) return use(uint8_t{});
  const unsigned size = GetDataTypeSize(type);
  return size == 1 ? use(int8_t{}) : size == 2 ? use(int16_t{}) : size == 4 ? use(int32_t{}) : use(int64_t{});
}

}  // namespace

Data::Data(const Ints& sizes, std::vector<float> elements, DataType type, float scale, int offset)
    : shape(sizes),
      values(std::move(elements)),
      info(sizes.size(), std::vector<unsigned>(sizes.begin(), sizes.end()).data(), type, scale, offset) {
  if (values.size() != info.GetNumElements()) throw std::logic_error("a case's values do not fill their shape");
}

bool Data::has(const Ints& at) const {
  return std::ranges::equal(at, shape, [](int position, int size) { return position >= 0 && position < size; });
}

float Data::operator()(const Ints& at) const {
  size_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) index = index * shape[axis] + at.at(axis);
  return has(at) ? values[index] : 0;
}

Bytes Data::encode() const {
  Bytes bytes(info.GetNumBytes());
  if (info.GetDataType() == DataType::Float32) {
    std::memcpy(bytes.data(), values.data(), bytes.size());
  } else if (info.GetDataType() == DataType::Float16) {
    FloatingPointConverter::ConvertFloat32To16(values.data(), values.size(), bytes.data());
  } else {
    with_integer(info.GetDataType(), [&]<class T>(T) {
      for (size_t i = 0; i < values.size(); ++i) {
        const T stored =
            std::clamp<int64_t>(std::llround(values[i] / scale_at(*this, i)) + info.GetQuantizationOffset(),
                                std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
        std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
      }
    });
  }
  return bytes;
}

std::vector<float> Data::decode(const Bytes& bytes) const {
  if (bytes.size() != info.GetNumBytes()) throw std::runtime_error("a result has the wrong size");
  std::vector<float> reals(values.size());
  if (info.GetDataType() == DataType::Float32) {
    std::memcpy(reals.data(), bytes.data(), bytes.size());
  } else if (info.GetDataType() == DataType::Float16) {
    FloatingPointConverter::ConvertFloat16To32(bytes.data(), reals.size(), reals.data());
  } else {
    with_integer(info.GetDataType(), [&]<class T>(T stored) {
      for (size_t i = 0; i < reals.size(); ++i) {
        std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
        reals[i] = (double(stored) - info.GetQuantizationOffset()) * scale_at(*this, i);
      }
    });
  }
  return reals;
}

std::string Data::difference(const std::vector<float>& got) const {
  const std::vector<float> wanted = decode(encode());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const float size = std::max(1.f, std::abs(wanted[i]));
    const float allowed = info.IsQuantized()                        ? 1.5f * scale_at(*this, i)
                          : info.GetDataType() == DataType::Float32 ? 1e-5f * size
                          : info.GetDataType() == DataType::Float16 ? size / 1024
                                                                    : 0;
    if (std::abs(got[i] - wanted[i]) <= allowed) continue;
    return "element " + std::to_string(i) + " is " + std::to_string(got[i]) + ", not " + std::to_string(wanted[i]);
  }
  return "";
}

void for_each(const Ints& shape, const std::function<void(const Ints&)>& visit) {
  Ints at(shape.size());
  for (int axis = 0; axis >= 0;) {
    visit(at);
    for (axis = int(shape.size()) - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

Data generate(const Ints& shape, const std::function<float(const Ints&)>& element) {
  std::vector<float> values;
  for_each(shape, [&](const Ints& at) { values.push_back(element(at)); });
  return {shape, values};
}

Data noise(const Ints& shape, unsigned seed, float factor) {
  std::mt19937 random(seed);
  return generate(shape, AT((int(random() % 33) - 16) * factor / 8));
}

Data transposed(const Data& x, const Ints& order) {
  Ints shape, from(order.size());
  for (int axis : order) shape.push_back(x.shape[axis]);
  return generate(shape, [&](const Ints& at) {
    for (size_t axis = 0; axis < at.size(); ++axis) from[order[axis]] = at[axis];
    return x(from);
  });
}

Data laid_out(DataLayout layout, const Data& x) {
  if (GetDataLayoutName(layout)[1] != 'C') return x;
  return transposed(x, x.shape.size() == 4 ? Ints{0, 3, 1, 2} : Ints{0, 4, 1, 2, 3});
}

}  // namespace armnn::test
