// Brings a product's weights into the layout of kernels/factors.cl.
#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

/// In the order of factors.cl.
enum class Factors : std::uint8_t { Floats, Halves, Shorts, Bytes };

/// The factors in a chunk.
constexpr Index chunk_length(Factors factors) {
  return factors == Factors::Floats ? 4 : factors == Factors::Bytes ? 16 : 8;
}
inline constexpr Index kChunkBytes = 16;
inline constexpr Index kColumnBlock = 32;

/// A batch of matrices, as packed.
struct Panels {
  Factors factors = Factors::Floats;
  Index matrices = 1;
  Index columns = 1;
  Index taps = 1;
  /// Of one tap.
  Index channels = 1;

  Index tap_chunks() const { return ceil_div(channels, chunk_length(factors)); }
  Index chunks() const { return taps * tap_chunks(); }
  Index positions() const { return round_up(columns, kColumnBlock); }
  Index byte_size() const { return matrices * chunks() * positions() * kChunkBytes; }
};

/// A node's constant weights as factors: real numbers, or steps from their zero points if x is quantised.
class WeightReader {
 public:
  WeightReader(const Context& context, NodeId id);
  float operator[](Index offset) const { return load_element<float>(data_, offset); }

 private:
  const void* data_;
  std::vector<float> converted_;
};

/// The narrowest that is exact, or Halves on request.
Factors factors_for(const Context& context, NodeId id);

/// Writes the `channels` weights of one matrix, column and tap. They start as zeros.
using ReadWeights = FunctionRef<void(Index matrix, Index column, Index tap, float* weights)>;

void pack_weights(const Panels& panels, ReadWeights read, const Team& team, std::byte* to);

/// Elements from one weight to the next.
struct WeightSteps {
  Index matrix = 0;
  Index column = 0;
  Index tap = 0;
  Index channel = 0;
};

/// Packs weights that are not constant into the step's scratch.
Launch pack_launch(const View& weights, const Panels& panels, const WeightSteps& steps, bool in_steps);

}  // namespace ulna::opencl
