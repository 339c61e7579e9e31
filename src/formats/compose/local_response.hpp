#pragma once

#include "formats/compose/composer.hpp"

namespace ulna::compose {

struct LocalResponse {
  /// The neighbours are a square of the same channel, and not the channels at the same place.
  bool within_channel = false;
  Index radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;
};

/// x * (bias + alpha * the sum of the neighbours' squares) ^ -beta, for floats with their channels last.
ValueId normalize_locally(const Composer& c, ValueId x, const LocalResponse& response);

}  // namespace ulna::compose
