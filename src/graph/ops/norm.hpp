// Normalisations of floats by their own statistics. Kernels must stay right when the mean is far from zero.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Inputs: x, optional scale, optional bias; both broadcast to x, and have its dtype.
/// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, over the axes from `axis` to the last.
struct Norm {
  static constexpr std::string_view kName = "Norm";
  /// Rms takes the mean to be 0.
  enum class Kind : std::uint8_t { Layer, Rms };
  Kind kind = Kind::Layer;
  Index axis = -1;
  float epsilon = 1e-5F;
  void infer(Inference& io) const;
};

/// Inputs: x [N, D..., C], optional scale [C], optional bias [C]. As a layer norm, over the spatial axes and each group
/// of neighbouring channels.
struct GroupNorm {
  static constexpr std::string_view kName = "GroupNorm";
  /// 0 means one for each channel: an instance norm.
  Index groups = 0;
  float epsilon = 1e-5F;
  void infer(Inference& io) const;
};

}  // namespace ulna
