// Recurrent layers on floats. The inputs of all steps are multiplied at once, so only the state's product is left in
// the loop over time.
#include "graph/ops/recurrent.hpp"

#include "backends/cpu/dense.hpp"

namespace ulna::cpu {
namespace {

/// The most rows that one call multiplies: whole tiles on every instruction set.
constexpr Index kRows = 48;

/// Reserves bytes in a step's shared scratch, and returns where they start.
Index reserve(Step& step, Index bytes) {
  const Index at = round_up(step.shared_scratch, kAlignment);
  step.shared_scratch = checked_add(at, bytes);
  return at;
}

/// Some gates of the weights [directions, gates * hidden, depth], as panels.
class GateWeights {
 public:
  GateWeights(const Context& context, const Node& node, int input, Index first_gate, Index gates, Step& step)
      : kernels_(context.kernels),
        value_(node.inputs[input]),
        hidden_(context.type(node.inputs[2]).shape[2]),
        first_column_(first_gate * hidden_),
        y_stride_(context.type(value_).shape[1]),
        product_(product_of(context.type(value_).shape, first_column_, gates * hidden_)),
        layout_(product_, context.kernels) {
    for (Index row = 0; row < kRows; ++row) row_offsets_[row] = row * product_.in_channels * 4;
    const Index bytes = checked_mul(product_.matrices, layout_.matrix_bytes());
    const Tensor* constant = context.graph().constant(value_);
    if (constant == nullptr) {
      step.reads.push_back({.value = value_, .any_alignment = true});
      packed_at_ = reserve(step, bytes);
      return;
    }
    const Team& team = context.lowering.team();
    const auto fill = [&](std::byte* to) {
      const TensorType& type = context.type(value_);
      const Buffer floats = type.quant ? dequantized(type, constant->data()) : Buffer();
      layout_.pack(product_, type.quant ? floats.data() : constant->data(), to, team);
    };
    packed_ = context.lowering.weights().packed({&node, "gate panels", {input, first_gate}}, bytes, team, fill);
  }

  /// Packs them if they are not constant.
  void prepare(const Frame& frame) const {
    if (packed_ == nullptr)
      layout_.pack(product_, frame.read(value_), frame.shared_scratch() + packed_at_, frame.team());
  }

  /// Sets these gates in `rows` rows of y. The bias, which may be null, is for all gates too.
  void multiply(const Frame& frame, const Team& team, Index direction, const float* x, Index rows, const float* bias,
                float* y) const {
    const std::byte* matrix =
        (packed_ != nullptr ? packed_ : frame.shared_scratch() + packed_at_) + direction * layout_.matrix_bytes();
    const Index panels = layout_.panels();
    const auto run = [&](Index task, Index last, int) {
      if (rows <= kMostMatVecRows) {
        const MatVecArgs args{.x = x,
                              .x_stride = product_.in_channels,
                              .rows = rows,
                              .depth = product_.in_channels,
                              .weights = matrix,
                              .bias = bias != nullptr ? bias + first_column_ : nullptr,
                              .y = y + first_column_,
                              .y_stride = y_stride_};
        return multiply_few_rows(kernels_, layout_, args, task, last);
      }
      constexpr Index kOneRun = 0;
      for (Index row = task / panels * kRows, panel = task % panels; task < last; ++task) {
        const Index column = first_column_ + layout_.first_column(panel);
        kernels_.gemm_float.panel[layout_.vectors(panel) - 1](
            {.x = reinterpret_cast<const std::byte*>(x + row * product_.in_channels),
             .row_offsets = row_offsets_.data(),
             .rows = std::min(kRows, rows - row),
             .run_offsets = &kOneRun,
             .runs = 1,
             .depth = layout_.depth(),
             .weights = matrix + layout_.offset(panel),
             .columns = layout_.first_column(panel + 1) - layout_.first_column(panel),
             .bias = bias != nullptr ? bias + column : nullptr,
             .y = y + row * y_stride_ + column,
             .y_stride = y_stride_});
        if (++panel < panels) continue;
        panel = 0;
        row += kRows;
      }
    };
    const Index tasks = ceil_div(rows, kRows) * panels;
    const Index multiplications = rows * product_.in_channels * product_.out_channels;
    if (team.size() == 1 || multiplications < 2 * kMultiplicationsPerTask) return run(0, tasks, 0);
    team.run_ranges(tasks, kMultiplicationsPerTask * tasks / multiplications, run);
  }

 private:
  static Product product_of(const Shape& w, Index first_column, Index columns) {
    return {.in_channels = w[2],
            .out_channels = columns,
            .matrices = w[0],
            .first_weight = first_column * w[2],
            .matrix_step = w[1] * w[2],
            .out_step = w[2],
            .in_step = 1};
  }

  const KernelSet& kernels_;
  ValueId value_;
  Index hidden_;
  Index first_column_;
  Index y_stride_;
  Product product_;
  PanelLayout layout_;
  std::array<Index, kRows> row_offsets_{};
  const std::byte* packed_ = nullptr;
  Index packed_at_ = 0;
};

class RecurrentKernel {
 public:
  RecurrentKernel(const Context& context, NodeId id, Step& step)
      : kernels_(context.kernels),
        node_(context.node(id)),
        op_(*node_.op.as<Recurrent>()),
        g_(op_.geometry(context.operands(id))),
        width_(op_.gates() * g_.hidden),
        states_(g_.directions * g_.batch * g_.hidden),
        input_weights_(context, node_, 1, 0, op_.gates(), step),
        state_weights_(context, node_, 2, 0, resets_first() ? 2 : op_.gates(), step),
        lengths_at_(reserve(step, g_.batch * Index{sizeof(Index)})),
        from_input_at_(reserve(step, checked_mul(g_.steps, states_ * op_.gates() * 4))),
        from_state_at_(reserve(step, states_ * op_.gates() * 4)),
        hidden_at_(reserve(step, states_ * 4)),
        cell_at_(reserve(step, states_ * 4)) {
    if (resets_first()) candidate_weights_.emplace(context, node_, 2, 2, 1, step);
    if (node_.input(op_.kLengths) != kNoValue) lengths_dtype_ = context.type(node_.inputs[op_.kLengths]).dtype;
  }

  void operator()(const Frame& frame) const {
    read_lengths(frame);
    load_state(frame, op_.kHidden, hidden_at_);
    load_state(frame, op_.kCell, cell_at_);
    input_weights_.prepare(frame);
    state_weights_.prepare(frame);
    if (candidate_weights_) candidate_weights_->prepare(frame);
    const Index rows = g_.steps * g_.batch;
    for (Index d = 0; d < g_.directions; ++d) {
      input_weights_.multiply(frame, frame.team(), d, frame.read<float>(node_.inputs[0]), rows, bias(frame, d, 0),
                              floats(frame, from_input_at_) + d * rows * width_);
    }
    // Directions and blocks of the batch do not meet. Where there are too few of them, threads share each step.
    const Index blocks = ceil_div(g_.batch, kRows);
    const Index strands = g_.directions * blocks;
    const auto run = [&](Index strand, Index last, const Team& team) {
      for (; strand < last; ++strand) run_sequences(frame, team, strand / blocks, strand % blocks * kRows);
    };
    const Index per_step = std::min(kRows, g_.batch) * width_ * g_.hidden;
    if (strands < frame.team().size() && per_step >= 2 * kMultiplicationsPerTask) {
      run(0, strands, frame.team());
    } else {
      frame.team().run_ranges(strands, kMultiplicationsPerTask / per_step / g_.steps,
                              [&](Index first, Index last, int) { run(first, last, Team()); });
    }
    store_state(frame, 1, hidden_at_);
    store_state(frame, 2, cell_at_);
  }

 private:
  /// Whether the candidate's product has to wait for the reset gate.
  bool resets_first() const { return op_.kind == Recurrent::Kind::Gru && !op_.linear_before_reset; }
  static float* floats(const Frame& frame, Index at) { return reinterpret_cast<float*>(frame.shared_scratch() + at); }
  Index* lengths(const Frame& frame) const { return reinterpret_cast<Index*>(frame.shared_scratch() + lengths_at_); }

  const float* bias(const Frame& frame, Index direction, int which) const {
    const auto* all = frame.read<float>(node_.input(op_.kBias));
    return all != nullptr ? all + (2 * direction + which) * width_ : nullptr;
  }

  void read_lengths(const Frame& frame) const {
    const std::byte* given = frame.read(node_.input(op_.kLengths));
    for (Index b = 0; b < g_.batch; ++b) {
      const Index length = lengths(frame)[b] = given != nullptr ? load_int(lengths_dtype_, given, b) : g_.steps;
      require(length >= 0 && length <= g_.steps, "a sequence has the length {}, but there are {} steps", length,
              g_.steps);
    }
  }

  void load_state(const Frame& frame, int input, Index at) const {
    const auto* first = frame.read<float>(node_.input(input));
    first != nullptr ? std::copy_n(first, states_, floats(frame, at)) : std::fill_n(floats(frame, at), states_, 0);
  }

  void store_state(const Frame& frame, std::size_t output, Index at) const {
    if (output >= node_.outputs.size()) return;
    float* to = frame.write<float>(node_.outputs[output]);
    std::copy_n(floats(frame, at), states_, to);
    for (Index row = 0; row < g_.directions * g_.batch; ++row) {
      if (lengths(frame)[row % g_.batch] == 0) std::fill_n(to + row * g_.hidden, g_.hidden, 0);
    }
  }

  GateArgs gate_args(const Frame& frame, Index direction) const {
    static_assert(static_cast<int>(GateFunction::Kind::Softplus) ==
                  static_cast<int>(Recurrent::Activation::Kind::Softplus));
    GateArgs args{.units = g_.hidden,
                  .clip = {op_.clip.lo, op_.clip.hi},
                  .cell_clip = {op_.cell_clip.lo, op_.cell_clip.hi},
                  .coupled_gates = op_.coupled_gates,
                  .linear_before_reset = op_.linear_before_reset};
    if (const auto* all = frame.read<float>(node_.input(op_.kPeepholes)))
      args.peepholes = all + direction * 3 * g_.hidden;
    for (int i = 0; i < op_.activations_per_direction(); ++i) {
      const Recurrent::Activation f = op_.activation(direction, i);
      args.functions[i] = {static_cast<GateFunction::Kind>(f.kind), f.alpha, f.beta};
    }
    return args;
  }

  /// Takes up to kRows sequences through all steps.
  void run_sequences(const Frame& frame, const Team& team, Index direction, Index first) const {
    const Index rows = std::min(kRows, g_.batch - first);
    const Index first_state = direction * g_.batch + first;
    const float* from_input = floats(frame, from_input_at_) + (direction * g_.steps * g_.batch + first) * width_;
    float* from_state = floats(frame, from_state_at_) + first_state * width_;
    float* hidden = floats(frame, hidden_at_) + first_state * g_.hidden;
    float* cell = floats(frame, cell_at_) + first_state * g_.hidden;
    float* y = frame.write<float>(node_.outputs[0]) + first_state * g_.hidden;
    const float* state_bias = bias(frame, direction, 1);
    const bool backwards = direction == 1 || op_.direction == Recurrent::Direction::Reverse;
    GateArgs args = gate_args(frame, direction);
    for (Index step = 0; step < g_.steps; ++step) {
      if (step % 64 == 63 && frame.team().is_late()) return;
      const auto for_each_sequence = [&](void (*gates)(const GateArgs&)) {
        for (Index row = 0; row < rows; ++row) {
          const Index length = lengths(frame)[first + row];
          if (step >= length) {
            std::fill_n(y + step * states_ + row * g_.hidden, g_.hidden, 0);
            continue;
          }
          const Index t = backwards ? length - 1 - step : step;
          args.from_input = from_input + (t * g_.batch + row) * width_;
          args.from_state = from_state + row * width_;
          args.hidden = hidden + row * g_.hidden;
          args.cell = cell + row * g_.hidden;
          args.y = y + t * states_ + row * g_.hidden;
          gates(args);
        }
      };
      state_weights_.multiply(frame, team, direction, hidden, rows, state_bias, from_state);
      if (candidate_weights_) {
        for_each_sequence(kernels_.gru_reset);
        candidate_weights_->multiply(frame, team, direction, cell, rows, state_bias, from_state);
      }
      for_each_sequence(
          std::array{kernels_.rnn_step, kernels_.gru_step, kernels_.lstm_step}[static_cast<int>(op_.kind)]);
    }
  }

  const KernelSet& kernels_;
  const Node& node_;
  const Recurrent& op_;
  RecurrentGeometry g_;
  /// Of a row with all the gates.
  Index width_;
  /// The floats of one step's states.
  Index states_;
  GateWeights input_weights_;
  GateWeights state_weights_;
  std::optional<GateWeights> candidate_weights_;
  DType lengths_dtype_ = DType::Int32;
  /// In the shared scratch.
  Index lengths_at_;
  Index from_input_at_;
  Index from_state_at_;
  Index hidden_at_;
  Index cell_at_;
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  Step step{.name = "recurrent", .nodes = {id}, .reads = {{node.inputs[0]}}, .writes = {}};
  for (int input = Recurrent::kBias; input <= Recurrent::kPeepholes; ++input) step.reads.push_back({node.input(input)});
  for (const ValueId output : node.outputs) step.writes.push_back({output});
  step.kernel = make_kernel(RecurrentKernel(context, id, step));
  context.lowering.add(std::move(step));
}

std::string decline(const Graph& graph, const Node& node) {
  if (!graph.type(node.inputs[0]).is_float32()) return no_kernel_for_types(graph, node);
  for (const ValueId weights : {node.inputs[1], node.inputs[2]}) {
    const TensorType& type = graph.type(weights);
    if (type.quant && !(is_8_bit_integer(type.dtype) && graph.constant(weights) != nullptr)) {
      return "it takes quantised weights only as constants of 8 bits";
    }
  }
  return {};
}

}  // namespace

std::vector<OpLowering> recurrent_lowerings() { return {{&kKindOf<Recurrent>, decline, lower}}; }

}  // namespace ulna::cpu
