#include "graph/ops/recurrent.hpp"

#include <cmath>
#include <numeric>

#include "backends/reference/families.hpp"
#include "core/budget.hpp"

namespace ulna::reference {
namespace {

using Vector = std::vector<double>;

double activate(const Recurrent::Activation& f, double x) {
  using enum Recurrent::Activation::Kind;
  switch (f.kind) {
    case Sigmoid: return 1 / (1 + std::exp(-x));
    case Tanh: return std::tanh(x);
    case Relu: return x < 0 ? 0 : x;
    case Affine: return f.alpha * x + f.beta;
    case LeakyRelu: return x < 0 ? f.alpha * x : x;
    case ThresholdedRelu: return x > f.alpha ? x : 0;
    case ScaledTanh: return f.alpha * std::tanh(f.beta * x);
    case HardSigmoid: return Interval{0, 1}.apply(f.alpha * x + f.beta);
    case Elu: return x < 0 ? f.alpha * std::expm1(x) : x;
    case Softsign: return x / (1 + std::abs(x));
    case Softplus: break;
  }
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

Vector reals_or_zeros(const Call& call, int input, Index size) {
  return call.has(input) ? call.reals(input) : Vector(size);
}

/// One direction of a layer, which steps one sequence's state.
class Cell {
 public:
  Cell(const Recurrent& op, const Call& call, Index direction)
      : op_(op), g_(op.geometry(call)), direction_(direction), rows_(op.gates() * g_.hidden) {
    const auto own_part = [&](int input, Index size) {
      const Vector all = reals_or_zeros(call, input, g_.directions * size);
      return Vector(all.begin() + direction * size, all.begin() + (direction + 1) * size);
    };
    weights_ = own_part(1, rows_ * g_.features);
    recurrent_weights_ = own_part(2, rows_ * g_.hidden);
    biases_ = own_part(Recurrent::kBias, 2 * rows_);
    peepholes_ = own_part(Recurrent::kPeepholes, 3 * g_.hidden);
  }

  void step(const double* x, double* hidden, double* cell) const {
    const Vector before(hidden, hidden + g_.hidden);
    if (op_.kind == Recurrent::Kind::Gru) return step_gru(x, before, hidden);
    for (Index u = 0; u < g_.hidden; ++u) {
      const auto sum = [&](int gate) { return from_input(gate, u, x) + from_state(gate, u, before); };
      if (op_.kind == Recurrent::Kind::Rnn) {
        hidden[u] = squash(0, sum(0));
        continue;
      }
      const auto peeping = [&](int gate) { return squash(0, sum(gate) + peepholes_[gate * g_.hidden + u] * cell[u]); };
      const double input = peeping(0);
      const double forget = op_.coupled_gates ? 1 - input : peeping(2);
      cell[u] = op_.cell_clip.apply(forget * cell[u] + input * squash(1, sum(3)));
      hidden[u] = peeping(1) * activate(op_.activation(direction_, 2), cell[u]);
    }
  }

 private:
  double squash(int which, double sum) const {
    return activate(op_.activation(direction_, which), op_.clip.apply(sum));
  }

  double from_input(int gate, Index unit, const double* x) const {
    const Index row = gate * g_.hidden + unit;
    return std::inner_product(x, x + g_.features, weights_.data() + row * g_.features, biases_[row]);
  }

  double from_state(int gate, Index unit, const Vector& state) const {
    const Index row = gate * g_.hidden + unit;
    return std::inner_product(state.begin(), state.end(), &recurrent_weights_[row * g_.hidden], biases_[rows_ + row]);
  }

  void step_gru(const double* x, const Vector& before, double* hidden) const {
    Vector reset(g_.hidden);
    Vector reset_state(g_.hidden);
    for (Index u = 0; u < g_.hidden; ++u) {
      reset[u] = squash(0, from_input(1, u, x) + from_state(1, u, before));
      reset_state[u] = reset[u] * before[u];
    }
    for (Index u = 0; u < g_.hidden; ++u) {
      const double update = squash(0, from_input(0, u, x) + from_state(0, u, before));
      const double memory =
          op_.linear_before_reset ? reset[u] * from_state(2, u, before) : from_state(2, u, reset_state);
      hidden[u] = (1 - update) * squash(1, from_input(2, u, x) + memory) + update * before[u];
    }
  }

  const Recurrent& op_;
  RecurrentGeometry g_;
  Index direction_;
  Index rows_;
  Vector weights_;
  Vector recurrent_weights_;
  Vector biases_;
  Vector peepholes_;
};

void recurrent(const Recurrent& op, const Call& call) {
  const RecurrentGeometry g = op.geometry(call);
  const Index state_size = g.directions * g.batch * g.hidden;
  const std::vector<Index> lengths = call.has(op.kLengths) ? call.all_ints(op.kLengths) : std::vector(g.batch, g.steps);
  const Vector x = call.reals(0);
  Vector hidden = reals_or_zeros(call, op.kHidden, state_size);
  Vector cells = reals_or_zeros(call, op.kCell, state_size);
  Vector y(g.steps * state_size);
  for (Index d = 0; d < g.directions; ++d) {
    const Cell cell(op, call, d);
    const bool backwards = d == 1 || op.direction == Recurrent::Direction::Reverse;
    for (Index b = 0; b < g.batch; ++b) {
      require(lengths[b] >= 0 && lengths[b] <= g.steps, "a sequence has the length {}, but there are {} steps",
              lengths[b], g.steps);
      const Index state = (d * g.batch + b) * g.hidden;
      if (lengths[b] == 0) {
        std::fill_n(&hidden[state], g.hidden, 0);
        std::fill_n(&cells[state], g.hidden, 0);
      }
      for (Index step = 0; step < lengths[b]; ++step) {
        check_time();
        const Index t = backwards ? lengths[b] - 1 - step : step;
        cell.step(x.data() + (t * g.batch + b) * g.features, &hidden[state], &cells[state]);
        std::copy_n(&hidden[state], g.hidden, &y[t * state_size + state]);
      }
    }
  }
  call.set_reals(y);
  if (call.output_count() > 1) call.set_reals(hidden, 1);
  if (call.output_count() > 2) call.set_reals(cells, 2);
}

}  // namespace

std::vector<Kernel> recurrent_kernels() { return {kernel<Recurrent, recurrent>()}; }

}  // namespace ulna::reference
