#include "diagnosis/compare.hpp"

#include <cmath>

#include "diagnosis/difference.hpp"
#include "diagnosis/original.hpp"
#include "runtime/warnings.hpp"

namespace ulna::diagnosis {
namespace {

using Cause = Comparison::Cause;

/// How much more error a whole network may gather than one layer may add, and the most that it may ever be. In a
/// quantised network one rounding that falls the other way changes many later ones, which is no layer's fault.
constexpr double kGathering = 10;
constexpr double kMostGathered = 0.1;
/// Fused kernels round in other places, so an error that is only somewhat larger with them is not their fault.
constexpr double kFarWorse = 4;
constexpr double kLeastGoodSnrDb = 20;

/// Floats may be narrow by the caller's choice, or by the file's.
double default_tolerance(Precision precision, const std::vector<Layer>& layers) {
  const auto has = [&](DType dtype) {
    return std::ranges::any_of(layers, [&](const Layer& layer) { return layer.element.dtype == dtype; });
  };
  if (precision == Precision::BFloat16 || has(DType::BFloat16)) return 4e-2;
  return precision == Precision::Float16 || has(DType::Float16) ? 1e-2 : 1e-4;
}

bool quantizes(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (const ValueId id : node.outputs) {
      if (is_8_bit_integer(graph.type(id).dtype) || graph.type(id).quant) return true;
    }
    if (std::ranges::any_of(node.bodies, [](const auto& body) { return quantizes(*body); })) return true;
  }
  return false;
}

/// Whole numbers that stand for no real ones have no share of their size to be off by.
Allowance allowance_for(const Element& element, double step, double share, double share_of_elements) {
  return {is_float(element.dtype) || step > 0 ? share : 0, step, share_of_elements};
}

constexpr auto kOrdinaryBackends = [](const Options& options) { return make_backends(options); };

class Comparer {
 public:
  Comparer(const Subject& subject, const Options& options, const CompareOptions& how, MakeBackends make)
      : subject_(subject), layers_(subject.layers()), options_(options), reference_(options), make_(make) {
    reference_.backends = how.against;
    reference_.fallback = true;
    reference_.optimize = false;
    reference_.precision = Precision::Float32;
    result_.tolerance = how.tolerance > 0 ? how.tolerance : default_tolerance(options.precision, layers_);
    is_quantized_ = quantizes(subject.entry().graph);
    gathered_ =
        std::max(result_.tolerance, std::min(is_quantized_ ? 1 : kGathering * result_.tolerance, kMostGathered));
  }

  void compare_with_reference(const std::vector<Tensor>& outputs) {
    const std::vector<Tensor> want = subject_.run_layers(reference_, kOrdinaryBackends);
    const std::vector<Tensor> got = subject_.run_layers(options_, make_);
    const std::vector<Tensor> alone = subject_.run_isolated(want, options_, make_);
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      Comparison::Layer& layer = add_layer(layers_[i], got[i], want[i]);
      layer.accumulated = measure_gathered(layers_[i], got[i], want[i]);
      layer.isolated = measure(layers_[i], alone[i], want[i], result_.tolerance, 0);
    }
    bool is_off = false;
    bool differs_when_fused = false;
    add_outputs(outputs, [&](int layer, const Tensor& output) {
      const Difference found = measure_gathered(layers_[layer], output, want[layer]);
      is_off |= found.excess > 1;
      differs_when_fused |= found.excess > std::max(1.0, kFarWorse * result_.layers[layer].accumulated.excess);
      return found;
    });
    if (blame(Cause::Layer,
              [](const Comparison::Layer& layer) { return layer.isolated && layer.isolated->excess > 1; }))
      return;
    if (differs_when_fused) {
      result_.cause = Cause::Fusion;
      result_.first_divergent = first_off_when_fused(got);
    } else if (is_off && !is_quantized_) {
      blame(Cause::Accumulation, [](const Comparison::Layer& layer) { return layer.accumulated.excess > 1; });
    }
  }

  void compare_with_original(const Model& model, const std::vector<Tensor>& outputs) {
    Options options = reference_;
    options.outputs.clear();
    options.shapes.clear();
    const Subject original(model, options, inputs_for_original(subject_, model, options));
    for (std::size_t i = 0; i < original.inputs().size() && !options_.shapes.empty(); ++i)
      options.shapes[original.entry().input_names[i]] = original.inputs()[i].shape();
    const std::vector<Tensor> want = original.run_layers(options, kOrdinaryBackends);
    const std::vector<Tensor> got = subject_.run_layers(options_, make_);
    const std::vector<int> matches = match_layers(subject_, got, original, want);
    const auto wanted = [&](int layer) {
      return Reals{want[matches[layer]], original.layers()[matches[layer]].element.quant};
    };
    const auto beside = [&](int layer, const Tensor& tensor) {
      return difference({tensor, layers_[layer].element.quant}, wanted(layer), {gathered_, layers_[layer].step});
    };
    for (int i = 0; i < std::ssize(layers_); ++i) {
      if (matches[i] < 0) continue;
      Comparison::Layer& layer = add_layer(layers_[i], got[i], want[matches[i]]);
      layer.accumulated = beside(i, got[i]);
      layer.original_tensor = original.layers()[matches[i]].tensor;
      layer.clipped_share = clipped_share(wanted(i), layers_[i].element);
    }
    add_outputs(outputs, [&](int layer, const Tensor& output) {
      return matches[layer] >= 0 ? beside(layer, output) : Difference{};
    });
    blame(Cause::Quantization,
          [](const Comparison::Layer& layer) { return layer.accumulated.snr_db < kLeastGoodSnrDb; });
  }

  /// An expected tensor of another type than the output holds real numbers.
  void compare_with_expected(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected) {
    const Graph& graph = subject_.entry().graph;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (!expected[i]) continue;
      const Element element = real_element(graph, graph.outputs()[i]);
      const bool is_stored = expected[i].dtype() == element.dtype || !is_float(expected[i].dtype());
      result_.outputs[i].from_expected =
          difference({outputs[i], element.quant}, {expected[i], is_stored ? element.quant : nullptr},
                     allowance_for(element, element.quant ? element.quant->scale() : 0, gathered_, gathered_));
    }
  }

  Comparison take() { return std::move(result_); }

 private:
  static Difference measure(const Layer& layer, const Tensor& got, const Tensor& want, double share,
                            double share_of_elements) {
    return difference({got, layer.element.quant}, {want, layer.element.quant},
                      allowance_for(layer.element, layer.step, share, share_of_elements));
  }
  Difference measure_gathered(const Layer& layer, const Tensor& got, const Tensor& want) const {
    return measure(layer, got, want, gathered_, gathered_);
  }

  Comparison::Layer& add_layer(const Layer& layer, const Tensor& got, const Tensor& want) {
    const Index nans = count_nans(got);
    if (nans > 0 && result_.first_nan < 0) result_.first_nan = static_cast<int>(result_.layers.size());
    result_.layers.push_back(
        {.name = layer.name, .op = layer.op, .tensor = layer.tensor, .nans = nans, .reference_nans = count_nans(want)});
    return result_.layers.back();
  }

  /// An output that is an input or a constant is no layer, and has no error.
  void add_outputs(const std::vector<Tensor>& outputs, FunctionRef<Difference(int, const Tensor&)> measure_output) {
    const Entry& entry = subject_.entry();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const int layer = subject_.layer_of_output(i);
      result_.outputs.push_back(
          {entry.output_names[i], layer >= 0 ? measure_output(layer, outputs[i]) : Difference{.snr_db = HUGE_VAL}});
    }
  }

  bool blame(Cause cause, FunctionRef<bool(const Comparison::Layer&)> is_at_fault) {
    const auto found = std::ranges::find_if(result_.layers, is_at_fault);
    if (found == result_.layers.end()) return false;
    result_.cause = cause;
    result_.first_divergent = static_cast<int>(found - result_.layers.begin());
    return true;
  }

  /// Cuts the network ever closer to the fault. Only the layers that cross a cut are asked for, so all before stay
  /// fused.
  int first_off_when_fused(const std::vector<Tensor>& apart) const {
    const auto is_off_up_to = [&](int last) {
      std::vector<int> crossing;
      std::vector<ValueId> values;
      for (int i = 0; i <= last; ++i) {
        if (i < last && layers_[i].needed_until <= last) continue;
        crossing.push_back(i);
        values.push_back(layers_[i].value);
      }
      const std::vector<Tensor> got = subject_.run(values, options_, make_);
      for (std::size_t i = 0; i < got.size(); ++i) {
        if (measure_gathered(layers_[crossing[i]], got[i], apart[crossing[i]]).excess > 1) return true;
      }
      return false;
    };
    int good = -1;
    int bad = static_cast<int>(layers_.size()) - 1;
    while (bad - good > 1) {
      const int middle = good + (bad - good) / 2;
      (is_off_up_to(middle) ? bad : good) = middle;
    }
    return bad;
  }

  const Subject& subject_;
  const std::vector<Layer>& layers_;
  const Options& options_;
  Options reference_;
  MakeBackends make_;
  bool is_quantized_;
  /// The tolerance for errors that have gathered.
  double gathered_;
  Comparison result_;
};

Comparison compare_compiled(const Model& model, const Program& program, const std::vector<Tensor>& inputs,
                            const Options& options, const CompareOptions& how, MakeBackends make) {
  require(how.tolerance >= 0 && std::isfinite(how.tolerance), "the tolerance is {}, but must be 0 or more",
          how.tolerance);
  // The ordinary run comes first, since its refusals speak of the model as the caller knows it.
  const std::vector<Tensor> outputs = Runner(program).run(inputs);
  require(how.expected.size() <= outputs.size(), "{}the model has {} output(s), but {} are expected",
          model.impl().prefix, outputs.size(), how.expected.size());
  const Subject subject(model, options, inputs);
  Comparer comparer(subject, options, how, make);
  if (how.original) {
    comparer.compare_with_original(*how.original, outputs);
  } else {
    comparer.compare_with_reference(outputs);
  }
  comparer.compare_with_expected(outputs, how.expected);
  return comparer.take();
}

}  // namespace

Comparison compare(const Model& model, const std::vector<Tensor>& inputs, const Options& options,
                   const CompareOptions& how, MakeBackends make) {
  const Program program = compile(model, options, [&] { return make(options); });
  log_compiled(program, options);
  return compare_compiled(model, program, inputs, options, how, make);
}

Comparison compare(const Model& model, const Program& program, const std::vector<Tensor>& inputs,
                   const Options& options, const CompareOptions& how) {
  return compare_compiled(model, program, inputs, options, how, kOrdinaryBackends);
}

}  // namespace ulna::diagnosis

ulna::Comparison ulna::compare(const Model& model, const std::vector<Tensor>& inputs, const Options& options,
                               const CompareOptions& how) {
  return diagnosis::compare(model, inputs, options, how, diagnosis::kOrdinaryBackends);
}
