#pragma once

#include "formats/tflite/file.hpp"

namespace ulna::tflite {

/// Spreads a sparse tensor's `values` over zeros.
Tensor densify(File& file, const schema::SparsityParameters& sparsity, const Shape& shape, const Tensor& values);

}  // namespace ulna::tflite
