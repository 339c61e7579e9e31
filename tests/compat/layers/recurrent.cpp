// The four LSTM layers, against one plain LSTM on real numbers.
#include <algorithm>
#include <armnn/LstmParams.hpp>
#include <armnn/QuantizedLstmParams.hpp>
#include <cmath>

#include "case.hpp"

namespace armnn::test {
namespace {

constexpr int kBatch = 2, kInputs = 3, kCells = 4;
// Where each kind starts among the constants. The gates are input, forget, candidate and output.
constexpr int kWeights = 0, kRecurrent = 4, kBiases = 8, kPeepholes = 12, kNorms = 16, kProjection = 20;

struct Lstm {
  explicit Lstm(bool full) : is_full(full), output(noise({kBatch, full ? 2 : kCells}, 30, 0.25)) {
    const int width = output.shape[1];
    for (const Ints& shape : {Ints{kCells, kInputs}, {kCells, width}, {kCells}, {kCells}, {kCells}}) {
      for (int gate = 0; gate < 4; ++gate) k.push_back(noise(shape, k.size(), 0.5));
    }
    k.push_back(noise({width, kCells}, 20));
    k.push_back(noise({width}, 21, 0.25));
    couples_gates = !is_full;
  }

  /// Before its activation.
  float gate(int g, const Data& x, const Data& peeped, const Ints& at) const {
    std::vector<float> sums(kCells);
    for (int c = 0; c < kCells; ++c) {
      for (int j = 0; j < kInputs; ++j) sums[c] += k[kWeights + g]({c, j}) * x({at[0], j});
      for (int j = 0; j < output.shape[1]; ++j) sums[c] += k[kRecurrent + g]({c, j}) * output({at[0], j});
      if (is_full && g != 2) sums[c] += k[kPeepholes + g]({c}) * peeped({at[0], c});
    }
    float mean = 0, variance = 0, sum = sums[at[1]];
    for (float v : sums) mean += v / kCells;
    for (float v : sums) variance += (v - mean) * (v - mean) / kCells;
    if (is_full) sum = (sum - mean) / std::sqrt(variance) * k[kNorms + g]({at[1]});
    return sum + k[kBiases + g]({at[1]});
  }

  void step(const Data& x) {
    const auto open = [&](int g, const Ints& at) { return 1 / (1 + std::exp(-gate(g, x, cell, at))); };
    const auto clip = [&](float v, float limit) { return is_full ? std::clamp(v, -limit, limit) : v; };
    cell = generate(cell.shape, AT(clip(open(1, i) * cell(i) +
                                            (couples_gates ? 1 - open(1, i) : open(0, i)) * squash(gate(2, x, cell, i)),
                                        kCellClip)));
    const Data hidden = generate(cell.shape, AT(open(3, i) * squash(cell(i))));
    output = !is_full ? hidden : generate(output.shape, [&](const Ints& i) {
      float sum = k[kProjection + 1]({i[1]});
      for (int c = 0; c < kCells; ++c) sum += k[kProjection]({i[1], c}) * hidden({i[0], c});
      return clip(sum, kProjectionClip);
    });
  }

  static constexpr float kCellClip = 0.75, kProjectionClip = 0.5;
  /// With an input gate, peepholes, layer norms, a projection and clips.
  bool is_full;
  bool couples_gates;
  float (*squash)(float) = [](float v) { return std::tanh(v); };
  Data output, cell = noise({kBatch, kCells}, 31, 0.5);
  std::vector<Data> k;
};

template <class Params>
Params gates_of(const Constants& k, bool has_input_gate = true) {
  Params p;
  if (has_input_gate) p.m_InputToInputWeights = &k[0], p.m_RecurrentToInputWeights = &k[4], p.m_InputGateBias = &k[8];
  p.m_InputToForgetWeights = &k[1], p.m_RecurrentToForgetWeights = &k[5], p.m_ForgetGateBias = &k[9];
  p.m_InputToCellWeights = &k[2], p.m_RecurrentToCellWeights = &k[6], p.m_CellBias = &k[10];
  p.m_InputToOutputWeights = &k[3], p.m_RecurrentToOutputWeights = &k[7], p.m_OutputGateBias = &k[11];
  return p;
}

template <bool kIsFull>
LstmInputParams params_of(const Constants& k) {
  auto p = gates_of<LstmInputParams>(k, kIsFull);
  if (!kIsFull) return p;
  p.m_CellToInputWeights = &k[12], p.m_CellToForgetWeights = &k[13], p.m_CellToOutputWeights = &k[15];
  p.m_InputLayerNormWeights = &k[16], p.m_ForgetLayerNormWeights = &k[17];
  p.m_CellLayerNormWeights = &k[18], p.m_OutputLayerNormWeights = &k[19];
  p.m_ProjectionWeights = &k[20], p.m_ProjectionBias = &k[21];
  return p;
}

template <class Descriptor>
Descriptor described(bool is_full) {
  Descriptor d;
  d.m_CifgEnabled = !is_full;
  d.m_PeepholeEnabled = d.m_ProjectionEnabled = d.m_LayerNormEnabled = is_full;
  return d;
}

void retype_range(std::vector<Data>& k, int first, int end, DataType type, float scale, int offset = 0) {
  for (int i = first; i < end; ++i) k[i] = k[i].as(type, scale, offset);
}

template <bool kIsFull>
void add_float_lstms(const std::string& name, unsigned activation, float (*squash)(float)) {
  Lstm before(kIsFull);
  before.squash = squash;
  auto d = described<LstmDescriptor>(kIsFull);
  d.m_ActivationFunc = activation;
  if (kIsFull) d.m_ClippingThresCell = Lstm::kCellClip, d.m_ClippingThresProj = Lstm::kProjectionClip;
  const Data x = noise({kBatch, kInputs}, 32), scratch = noise({kBatch, kCells * (kIsFull ? 4 : 3)}, 0, 0);
  Lstm after = before;
  after.step(x);
  add({name,
       ADD(Lstm, d, params_of<kIsFull>(k)),
       {x, before.output, before.cell},
       {scratch, after.output, after.cell, after.output},
       Also::Nothing,
       before.k});
#if NEWER_API
  const Data sequence = noise({3, kBatch, kInputs}, 33);
  std::vector<Data> steps;
  after = before;
  for (int t = 0; t < 3; ++t) {
    after.step(generate(x.shape, AT(sequence({t, i[0], i[1]}))));
    steps.push_back(after.output);
  }
  const Data y = generate({3, kBatch, after.output.shape[1]}, AT(steps[i[0]]({i[1], i[2]})));
  for (bool time_major : {false, true}) {
    d.m_TimeMajor = time_major;
    const Ints order = {!time_major, time_major, 2};
    add({name + (time_major ? " TimeMajor" : ""),
         ADD(UnidirectionalSequenceLstm, d, params_of<kIsFull>(k)),
         {transposed(sequence, order), before.output, before.cell},
         {after.output, after.cell, transposed(y, order)},
         Also::Nothing,
         before.k});
  }
#endif
}

template <bool kIsFull>
void add_q_lstm(const std::string& name) {
  constexpr float kX = 1.f / 32, kW = 1.f / 48, kNorm = 1.f / 16384, kHidden = 1.f / 128;
  Lstm before(kIsFull), after = before;
  const Data x = noise({kBatch, kInputs}, 32);
  after.step(x);
  std::vector<Data> stored = before.k;
  retype_range(stored, kWeights, kBiases, DataType::QSymmS8, kW);
  retype_range(stored, kBiases, kPeepholes, DataType::Signed32, kIsFull ? kNorm / 1024 : kX * kW);
  retype_range(stored, kPeepholes, kProjection, DataType::QSymmS16, kNorm);
  retype_range(stored, kProjection, kProjection + 1, DataType::QSymmS8, kW);
  retype_range(stored, kProjection + 1, kProjection + 2, DataType::Signed32, kW * kHidden);
  const auto scaled = [](auto d) {
    d.m_InputIntermediateScale = d.m_CellIntermediateScale = 1.f / 4096;
    d.m_ForgetIntermediateScale = d.m_OutputIntermediateScale = kIsFull ? 1.f / 2048 : 1.f / 4096;
    d.m_HiddenStateScale = kHidden, d.m_HiddenStateZeroPoint = 5;
    return d;
  };
  auto d = scaled(described<QLstmDescriptor>(kIsFull));
  if (kIsFull) d.m_CellClip = Lstm::kCellClip, d.m_ProjectionClip = Lstm::kProjectionClip;
  const auto state = [](const Data& y) {
    return y.as(DataType::QAsymmS8, kIsFull ? 1.f / 64 : kHidden, kIsFull ? -3 : 5);
  };
  const auto cell = [](const Data& y) { return y.as(DataType::QSymmS16, 1.f / 512); };
  add({name,
       ADD(QLstm, d, params_of<kIsFull>(k)),
       {x.as(DataType::QAsymmS8, kX, 9), state(before.output), cell(before.cell)},
       {state(after.output), cell(after.cell), state(after.output)},
       Also::Nothing,
       stored});
#if NEWER_API
  auto sequence = scaled(described<LstmDescriptor>(kIsFull));
  sequence.m_ActivationFunc = 4, sequence.m_ClippingThresCell = d.m_CellClip,
  sequence.m_ClippingThresProj = d.m_ProjectionClip;
  const auto one_step = [](const Data& y) { return Data({kBatch, 1, y.shape[1]}, y.values); };
  add({name + " QAsymmS8",
       ADD(UnidirectionalSequenceLstm, sequence, params_of<kIsFull>(k)),
       {one_step(x).as(DataType::QAsymmS8, kX, 9), state(before.output), cell(before.cell)},
       {state(after.output), cell(after.cell), state(one_step(after.output))},
       Also::Nothing,
       stored});
#endif
}

void add_quantized_lstm() {
  Lstm before(false);
  before.couples_gates = false;
  Lstm after = before;
  const Data x = noise({kBatch, kInputs}, 32, 0.25);
  after.step(x);
  std::vector<Data> stored = before.k;
  retype_range(stored, kWeights, kBiases, DataType::QAsymmU8, 1.f / 64, 100);
  retype_range(stored, kBiases, kPeepholes, DataType::Signed32, 1.f / 64 / 128);
  const auto bytes = [](const Data& y) { return y.as(DataType::QAsymmU8, 1.f / 128, 128); };
  const auto cell = [](const Data& y) { return y.as(DataType::QSymmS16, 1.f / 2048); };
  add({"",
       ADD(QuantizedLstm, gates_of<QuantizedLstmInputParams>(k)),
       {bytes(x), cell(before.cell), bytes(before.output)},
       {cell(after.cell), bytes(after.output)},
       Also::Nothing,
       stored});
}

}  // namespace

void add_recurrent_cases() {
  add_float_lstms<true>("with everything", 4, [](float v) { return std::tanh(v); });
  add_float_lstms<false>("with ReLU", 1, [](float v) { return std::max(v, 0.f); });
  add_float_lstms<false>("with a sigmoid", 6, [](float v) { return 1 / (1 + std::exp(-v)); });
  add_q_lstm<true>("with everything");
  add_q_lstm<false>("plain");
  add_quantized_lstm();
}

}  // namespace armnn::test
