// The file's types, shapes and constants.
#pragma once

#include <optional>

#include "formats/armnn/file.hpp"

namespace ulna::armnn {

DType dtype_of(const schema::TensorInfo& info);

/// With a scale only for an 8-bit or 16-bit tensor that has a single one.
Element element_of(const schema::TensorInfo& info);

/// With symbols for the sizes that are left open. Absent if the rank is, or `info` is null. A scalar is [1].
std::optional<Shape> shape_of(const schema::TensorInfo* info);

/// Whether it holds integers with a scale for each position along an axis.
bool has_several_scales(const schema::TensorInfo* info);

/// One or several, of integers of any width. They are not checked against a shape.
Quantization scales_of(File& file, const schema::TensorInfo& info);

/// What a constant of that type has in a graph: null unless it has 8 or 16 bits.
QuantizationPtr constant_scales(File& file, const schema::TensorInfo& info);

/// A view of the file.
Tensor data_of(const File& file, const schema::ConstTensor& tensor);

}  // namespace ulna::armnn
