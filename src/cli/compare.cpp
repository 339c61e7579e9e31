#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "cli/inputs.hpp"
#include "cli/sources.hpp"
#include "core/error.hpp"
#include "diagnosis/compare.hpp"
#include "reports/json.hpp"

namespace ulna::cli {
namespace {

using Layer = Comparison::Layer;

std::string error_of(const Difference& difference) {
  if (!difference.has_same_shape) return "shape!";
  if (difference.non_finite_mismatches > 0) return "NaN/inf!";
  return fmt::format("{:.3g}{}", difference.max_abs_error, difference.excess > 1 ? '!' : ' ');
}

std::string snr_of(const Difference& difference) {
  return difference.max_abs_error > 0 ? fmt::format("{:.1f}", difference.snr_db) : "exact";
}

/// In full, so that it can be given to --output.
std::string title_of(const Layer& layer) {
  const bool has_own_name = !layer.tensor.empty() && layer.tensor != layer.name;
  return fmt::format("{} ({}){}", quote(layer.name), printable(layer.op),
                     has_own_name ? ", tensor " + quote(layer.tensor) : "");
}

std::string in_words(const Difference& difference) {
  if (!difference.has_same_shape) return "it has another shape";
  if (difference.non_finite_mismatches > 0)
    return fmt::format("it differs in {} that are NaN or infinite", counted(difference.non_finite_mismatches, "value"));
  if (difference.max_abs_error == 0) return "it is exact";
  return fmt::format("it is off by up to {:.3g} in values up to {:.3g}", difference.max_abs_error,
                     difference.max_abs_reference);
}

void print_layers(const Comparison& comparison, bool has_original) {
  constexpr const char* kRow = "{:>12} {:>10} {:>10} {:>7}  {} ({})\n";
  fmt::print(kRow, "accumulated ", has_original ? "clipped" : "isolated ", "largest", "SNR dB", "layer", "operator");
  for (const Layer& layer : comparison.layers) {
    fmt::print(kRow, error_of(layer.accumulated),
               layer.isolated ? error_of(*layer.isolated) : fmt::format("{:.2f}%", 100 * layer.clipped_share),
               fmt::format("{:.3g}", layer.accumulated.max_abs_reference), snr_of(layer.accumulated),
               quote_briefly(layer.name), printable(layer.op));
  }
  fmt::print("\n");
}

void print_divergence(const Comparison& comparison, bool has_original) {
  using enum Comparison::Cause;
  if (comparison.cause == None) {
    fmt::print("no layer diverges {}\n",
               has_original ? "from the original by more than a tenth of its signal"
                            : fmt::format("from the reference, at a tolerance of {:g}", comparison.tolerance));
    const auto is_off = [](const Comparison::Output& output) { return output.from_reference.excess > 1; };
    if (!has_original && std::ranges::any_of(comparison.outputs, is_off))
      fmt::print(
          "  The outputs differ because a quantised layer may round one step apart, and later layers build on that\n");
    return;
  }
  const Comparison::Layer& layer = comparison.layers[comparison.first_divergent];
  fmt::print("first divergence: {}\n  ", title_of(layer));
  if (comparison.cause == Fusion) {
    fmt::print("It is right by itself, but wrong when fused with the layers before it. Try --no-optimize\n");
  } else if (comparison.cause == Accumulation) {
    fmt::print("No layer is wrong by itself, but their errors have gathered: {}\n", in_words(layer.accumulated));
  } else if (comparison.cause == Quantization) {
    fmt::print("Its signal is only {} dB over the noise, and {:.2f}% of the original's values are clipped\n",
               snr_of(layer.accumulated), 100 * layer.clipped_share);
  } else {
    fmt::print("Given the reference's inputs, {}\n", in_words(layer.isolated.value_or(Difference())));
  }
}

void print(const Comparison& comparison, bool has_original) {
  print_layers(comparison, has_original);
  for (const Comparison::Output& output : comparison.outputs) {
    fmt::print("output {}: {}\n", quote(output.name), in_words(output.from_reference));
    if (!output.from_expected) continue;
    fmt::print("  {} the expected file: {}\n", output.from_expected->excess > 1 ? "differs from" : "agrees with",
               in_words(*output.from_expected));
  }
  print_divergence(comparison, has_original);
  if (comparison.first_nan < 0) return;
  const Layer& layer = comparison.layers[comparison.first_nan];
  fmt::print("first NaN: {}\n  It has {}; {}\n", title_of(layer), layer.nans,
             layer.reference_nans > 0 ? "the reference has some too, so they come from the model or its inputs"
                                      : "the reference has none");
}

/// Unnamed files take the outputs in order, and a folder gives what `ulna run -o` writes.
std::vector<Tensor> read_expected(const std::vector<std::string>& words, const std::vector<TensorInfo>& outputs) {
  std::vector<Tensor> expected(outputs.size());
  std::size_t next = 0;
  for (const std::string& word : words) {
    if (const auto named = named_tensor("--expect", word, outputs, "output")) {
      expected[*named] = read_npy(word.substr(outputs[*named].name.size() + 1));
    } else if (std::filesystem::is_directory(word)) {
      for (std::size_t i = 0; i < outputs.size(); ++i)
        expected[i] = read_npy(std::filesystem::path(word) / fmt::format("output_{}.npy", i));
    } else {
      while (next < expected.size() && expected[next]) ++next;
      require(next < expected.size(), "--expect has more files than the model has outputs ({})", list_names(outputs));
      expected[next] = read_npy(word);
    }
  }
  return expected;
}

}  // namespace

void compare(const Arguments& arguments) {
  Notes notes;
  const Model model = load(arguments.model, arguments.load);
  const Program program = compile_as_asked(model, arguments, notes);
  CompareOptions how{.against = arguments.against,
                     .tolerance = arguments.tolerance,
                     .expected = read_expected(arguments.expected, program.outputs())};
  if (arguments.original) how.original = load(*arguments.original, arguments.load);
  Comparison result;
  with_any_inputs(arguments, model, program, notes, [&](const std::vector<Tensor>& inputs) {
    result = diagnosis::compare(model, program, inputs, arguments.options, how);
  });
  if (arguments.inputs.empty() && !program.inputs().empty())
    notes.add("the inputs are made up. Real ones, with -i, tell more");
  if (how.original && result.layers.size() <= result.outputs.size())
    notes.add("only the outputs are compared, since no inner tensor has a like name and shape in the original");
  note_fallbacks(program, notes);
  if (arguments.json) {
    fmt::print("{}\n", reports::to_json(result));
  } else {
    print(result, how.original.has_value());
  }
  flush_output();
  for (const Comparison::Output& output : result.outputs) {
    if (output.from_expected && output.from_expected->excess > 1)
      fail("output {} is not as expected: {}", quote(output.name), in_words(*output.from_expected));
  }
  notes.print();
}

}  // namespace ulna::cli
