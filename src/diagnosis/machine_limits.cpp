#include "diagnosis/machine_limits.hpp"

#include "diagnosis/recorder.hpp"
#include "graph/builder.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::diagnosis {
namespace {

/// Every probe takes rows of so many elements, and as many rows as it is given.
constexpr Index kColumns = 1024;
constexpr Index kSmallestWorkingSet = 32 << 10;
constexpr Index kLargestWorkingSet = 512 << 20;
constexpr Index kMostRows = 16384;
/// A kernel that takes this long no longer shows the cost of starting it.
constexpr double kLongEnoughMs = 4;

class Probe {
 public:
  Probe(const Options& options, const Element& element, FunctionRef<ValueId(Builder&, ValueId)> build)
      : dtype_(element.dtype),
        runner_(compile(model_of(element, build), options, [&] { return make_backends(options); })),
        recorder_(runner_) {}

  /// The least of several runs, without transfers.
  double ms(Index rows) {
    const std::array<Tensor, 1> inputs = {uninitialized_tensor(dtype_, {rows, kColumns})};
    // Pages that were never written all share one frame, which would stay in the cache.
    std::memset(const_cast<void*>(inputs[0].data()), 0x3c, inputs[0].byte_size());
    std::array<Tensor, 1> outputs;
    runner_.run(inputs, outputs);
    double least = std::numeric_limits<double>::infinity();
    const Stopwatch stopwatch;
    for (int run = 0; run < 2 || (run < 100 && stopwatch.ms() < 5 * kLongEnoughMs); ++run) {
      double sum = 0;
      for (const Recorder::Event& event : recorder_.run(inputs, outputs))
        sum += recorder_.pieces()[event.piece].step != nullptr ? event.ms : 0;
      least = std::min(least, sum);
    }
    return std::max(least, 1e-6);
  }

 private:
  static Model model_of(const Element& element, FunctionRef<ValueId(Builder&, ValueId)> build) {
    const auto model = std::make_shared<Model::Impl>();
    Entry& entry = model->data.entries.emplace_back();
    Builder builder(entry.graph);
    entry.graph.set_outputs({build(builder, entry.graph.add_input({element, {unknown_dim(), kColumns}}))});
    entry.input_names = {"x"};
    entry.output_names = {"y"};
    return Model(model);
  }

  DType dtype_;
  Runner runner_;
  Recorder recorder_;
};

double per_nanosecond(Index count, double ms) { return static_cast<double>(count) / (1e6 * ms); }

double best_gflops(const Options& options, const Element& element) {
  Probe probe(options, element, [&](Builder& builder, ValueId x) {
    Tensor weights = uninitialized_tensor(element.dtype, {kColumns, kColumns});
    std::memset(weights.data(), 0x3c, weights.byte_size());
    return builder.add(MatMul{}, {x, builder.constant(weights, element.quant)}, element);
  });
  double best = 0;
  double ms = 0;
  for (Index rows = 96; rows <= kMostRows && ms < kLongEnoughMs; rows *= 4) {
    ms = probe.ms(rows);
    best = std::max(best, per_nanosecond(2 * rows * kColumns * kColumns, ms));
  }
  return best;
}

std::vector<Profile::Limits::Bandwidth> bandwidths(const Options& options, Index most_bytes) {
  Probe copy(options, {}, [](Builder& builder, ValueId x) { return builder.add(Unary{Unary::Kind::Neg}, {x}); });
  Probe read(options, {}, [](Builder& builder, ValueId x) { return builder.add(Reduce{}, {x, builder.ints({1})}); });
  std::vector<Profile::Limits::Bandwidth> ladder;
  for (Index bytes = kSmallestWorkingSet; ladder.empty() || (bytes < 4 * most_bytes && bytes <= kLargestWorkingSet);
       bytes *= 4) {
    const Index rows = bytes / (kColumns * 4);
    ladder.push_back({bytes, per_nanosecond(bytes, std::min(copy.ms(rows / 2), read.ms(rows)))});
  }
  // A small set is slower only by the cost of starting, which is no limit of the memory.
  for (auto i = std::ssize(ladder) - 2; i >= 0; --i)
    ladder[i].gigabytes_per_second = std::max(ladder[i].gigabytes_per_second, ladder[i + 1].gigabytes_per_second);
  return ladder;
}

double ms_to_move(const Profile::Limits& limits, Index bytes, Index working_set) {
  double speed = limits.bandwidths.front().gigabytes_per_second;
  for (const auto& [size, gigabytes_per_second] : limits.bandwidths) {
    if (size <= working_set) speed = gigabytes_per_second;
  }
  return static_cast<double>(bytes) / (1e6 * speed);
}

}  // namespace

Profile::Limits measure_limits(const std::string& backend, Options options, bool with_bytes, Index most_bytes) {
  options.backends = {backend};
  options.fallback = true;
  options.shapes.clear();
  options.entry.clear();
  options.outputs.clear();
  options.cache.clear();
  options.opencl.tune = false;
  return {.backend = backend,
          .float_gflops = best_gflops(options, {}),
          .int8_gflops = with_bytes ? best_gflops(options, {DType::Int8, per_tensor(1.0F / 128, 0)}) : 0,
          .bandwidths = bandwidths(options, most_bytes)};
}

double least_compute_ms(const Profile::Limits& limits, const Work& work) {
  return static_cast<double>(work.flops) / (1e6 * (work.multiplies_bytes ? limits.int8_gflops : limits.float_gflops));
}

double least_memory_ms(const Profile::Limits& limits, const Work& work, Index all_weight_bytes) {
  return ms_to_move(limits, work.activation_bytes, work.activation_bytes) +
         ms_to_move(limits, work.weight_bytes, all_weight_bytes);
}

}  // namespace ulna::diagnosis
