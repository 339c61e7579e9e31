// The types and the data of a file's tensors.
//
// Two types have no DType. A complex64 is carried as a uint64 with the same bytes, so that operators that only move
// elements need not know of it. A resource handle is an int32 constant: an index into ModelData::variables.
#pragma once

#include <string>

#include "formats/tflite/file.hpp"

namespace ulna::tflite {

/// Why no operator can take this tensor, or "".
std::string obstacle_of(const File& file, const schema::Tensor& tensor);

/// A stand-in for a type that has an obstacle.
DType dtype_of(const schema::Tensor& tensor);

Shape shape_of(const schema::Tensor& tensor);

/// Whatever scales the file gives an integer tensor. Null without any.
QuantizationPtr scales_of(File& file, const schema::SubGraph& graph, const schema::Tensor& tensor);

bool has_several_scales(const schema::Tensor& tensor);

/// The element of a tensor that is not a constant. Only integers of up to 16 bits with one scale count as quantised:
/// converters leave stray scales on floats and on indices, and a bias's follows from its operator.
Element element_of(const schema::Tensor& tensor);

/// Mapped, unless it is sparse or narrower than a byte. No tensor if the file holds no data for it.
Tensor constant_of(File& file, const schema::Tensor& tensor);

/// What a variable tensor holds before the first call.
Tensor initial_state_of(File& file, const schema::Tensor& tensor);

}  // namespace ulna::tflite
