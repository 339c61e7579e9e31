#include "flags.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "armnn/utility/StringUtils.hpp"
#include "basics/text.hpp"

namespace ulna::execute_network {
namespace {

using armnn::stringUtils::StringTokenizer;

constexpr unsigned kMostIterations = 1'000'000'000, kMostThreads = 64, kMostPoolThreads = 1024, kMostTuningLevel = 3;
constexpr const char* kNoExternalProfiler = "Ulna does not speak to external profilers. Use -e";
constexpr const char* kNoLiteRt =
    " needs LiteRT, which this program does not link. Run the model with LiteRT's Python package, save its outputs as "
    ".npy files, and pass those to -C";

/// Flags that are taken, so that scripts go on working, and that only give a warning.
constexpr struct {
  const char* names;
  bool has_value;
  const char* reason;
} kIdleFlags[] = {
    {"-b,--dynamic-backends-path", true, "Ulna's backends are built in"},
    {"--MLGOTuningFilePath", true, "Ulna has a tuner of its own. Use --tuning-path"},
    {"-a,--enable-external-profiling", false, kNoExternalProfiler},
    {"-g,--file-only-external-profiling", false, kNoExternalProfiler},
    {"--timeline-profiling", false, kNoExternalProfiler},
    {"-j,--outgoing-capture-file", true, kNoExternalProfiler},
    {"-k,--incoming-capture-file", true, kNoExternalProfiler},
    {"-u,--counter-capture-period", true, kNoExternalProfiler},
    {"--file-format", true, kNoExternalProfiler},
    {"-f,--model-format", true, "the model's extension gives its format"},
    {"-y,--input-type", true, "the model gives the types"},
    {"-z,--output-type", true, "the model gives the types"},
    {"--bf16-turbo-mode", false, "Arm NN has retired it"},
};

/// Flags that mean nothing without another.
constexpr std::pair<const char*, const char*> kNeeds[] = {{"--output-network-details", "--event-based-profiling"},
                                                          {"--output-network-details-only", "--event-based-profiling"},
                                                          {"--timeline-profiling", "--enable-external-profiling"},
                                                          {"--save-cached-network", "--cached-network-filepath"}};

/// Flags that do not go into Flags as they are.
struct Others {
  std::string executor = "parser", shapes;
  unsigned subgraph = 0;
  bool is_concurrent = false, compares_with_tflite = false, fast_math = false;
};

unsigned whole_number(const std::string& text, const char* flag, unsigned least, unsigned most) {
  unsigned value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc() || end != text.data() + text.size() || value < least || value > most)
    compat::fail(flag, " has ", compat::quote(text), ", but takes whole numbers from ", least, " to ", most);
  return value;
}

void add_number(CLI::App& app, const char* names, unsigned& value, unsigned least, unsigned most, const char* help) {
  const auto take = [=, &value](const std::string& text) { value = whole_number(text, names, least, most); };
  app.add_option_function<std::string>(names, take, help)->type_name("N");
}

/// A list is given with commas, or by repeating its flag.
CLI::Option* add_list(CLI::App& app, const char* names, Words& list, const char* help) {
  const auto take = [&list](const Words& values) {
    for (const std::string& value : values) {
      for (std::string& word : StringTokenizer(value, ",")) list.push_back(armnn::stringUtils::StringTrim(word));
    }
    return true;
  };
  return app.add_option(names, take, help)->type_name("A,B")->take_all();
}

void add_running(CLI::App& app, Flags& flags, Others& others) {
  app.option_defaults()->group("Running");
  app.add_option("-m,--model-path", flags.model, "A .tflite, .onnx or .armnn file")->required();
  add_list(app, "-c,--compute", flags.backends, "CpuAcc, CpuRef or GpuAcc, the preferred one first")->required();
  add_number(app, "-I,--iterations", flags.iterations, 1, kMostIterations, "Runs; by default one for each group of -d");
  add_number(app, "-P,--thread-pool-size", flags.pool_size, 0, kMostPoolThreads, "Runs at the same time");
  app.add_flag("-n,--concurrent", others.is_concurrent, "The same as -P 1");
  app.add_option("-r,--threshold-time", flags.threshold_ms, "Report a run that takes more milliseconds than this");
  app.add_option("-T,--tflite-executor", others.executor, "parser, delegate or opaquedelegate, which all run alike");
  add_number(app, "-x,--subgraph-number", others.subgraph, 0, UINT_MAX, "Must be 0, the model's main graph");
  app.add_flag("-R,--reuse-buffers", flags.reuses_buffers, "Allow only one group of inputs and of outputs");
  app.add_flag("--import-inputs-if-aligned", flags.imports, "Import the buffers before a run");
}

void add_tensors(CLI::App& app, Flags& flags, Others& others) {
  app.option_defaults()->group("Inputs and outputs");
  add_list(app, "-d,--input-tensor-data", flags.input_files, "Text or .npy files, a group for each run; else zeros");
  add_list(app, "-i,--input-name", flags.input_names, "The inputs, in the order of -d and -s");
  add_list(app, "-o,--output-name", flags.output_names, "The outputs to show, in the order of -w and -C");
  app.add_option("-s,--input-tensor-shape", others.shapes, "The inputs' shapes, as 1,3,224,224:1,10");
  add_list(app, "-w,--write-outputs-to-file", flags.output_files, "Text or .npy files, a group for each run");
  app.add_flag("-N,--do-not-print-output", flags.is_quiet, "Print no values");
  app.add_flag("-q,--quantize-input", flags.quantizes, "The files of quantised inputs hold real numbers");
  app.add_flag("-l,--dequantize-output", flags.dequantizes, "Give quantised outputs as real numbers");
  add_list(app, "-C,--compare-output", flags.compared_files, "Compare the outputs with files that -w wrote");
  add_list(app, "-B,--compare-output-with-backend", flags.other_backends, "Run on these too, and compare");
  app.add_flag("-A,--compare-with-tflite", others.compares_with_tflite, "Refused, since LiteRT is not linked");
}

void add_optimizing(CLI::App& app, Flags& flags, Others& others) {
  app.option_defaults()->group("Optimising");
  add_number(app, "--number-of-threads", flags.threads, 0, kMostThreads, "For CpuAcc; 0 lets it choose");
  app.add_flag("--enable-fast-math", others.fast_math, "Winograd's convolutions, which are on unless this is =false");
  app.add_flag("--fp16-turbo-mode", flags.fp16, "Multiply in float16, where the hardware can");
  app.add_flag("--infer-output-shape", flags.infers_shapes, "Infer the shapes that a .armnn file leaves open");
  app.add_flag("--allow-expanded-dims", flags.expands_dims, "Overlook axes of size 1, as is done in any case");
  app.add_flag("--parse-unsupported", flags.parses_unsupported, "Refuse an operator when optimising, not when parsing");
  app.add_option("--cached-network-filepath", flags.cache_file, "GpuAcc's kernels are in the folder TEXT.ulna");
  app.add_flag("--save-cached-network", flags.saves_cache, "Make that folder");
  app.add_option("--tuning-path", flags.tuning_file, "GpuAcc's tuning is in the folder TEXT.ulna");
  add_number(app, "--tuning-level", flags.tuning_level, 0, kMostTuningLevel, "1, 2 or 3 tunes");
}

void add_watching(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Watching");
  app.add_flag("-p,--print-intermediate-layers", flags.prints_layers, "Print each layer's outputs as JSON");
  app.add_flag("-F,--print-intermediate-layers-to-file", flags.writes_layers,
               "Write them as .npy files in $TMPDIR/ArmNNIntermediateLayerOutputs");
  app.add_flag("-v,--visualize-optimized-model", flags.draws, "Write a .dot file beside the model");
  app.add_flag("--serialize-to-armnn", flags.serializes,
               "Do not run, but write .armnn and .dot files in $TMPDIR/ArmNNSerializeNetwork");
  app.add_flag("-e,--event-based-profiling", flags.profiles, "Print the profiler's JSON after the last run");
  app.add_flag("--output-network-details", flags.details, "With -e, describe the layers too");
  app.add_flag("--output-network-details-only", flags.details_only, "With -e, only describe the layers");
}

void refuse_conflicts(const CLI::App& app, const Flags& flags, const Others& others) {
  for (const auto& [flag, needed] : kNeeds) {
    if (app.count(flag) > 0 && app[flag]->as<bool>() && app.count(needed) == 0) compat::fail(flag, " needs ", needed);
  }
  if (flags.tuning_level > 0 && flags.tuning_file.empty()) compat::fail("--tuning-level needs --tuning-path");
  if (flags.infers_shapes && flags.expands_dims)
    compat::fail("--infer-output-shape and --allow-expanded-dims exclude each other");
  if (!std::isfinite(flags.threshold_ms) || flags.threshold_ms < 0)
    compat::fail("--threshold-time takes milliseconds, 0 or more");
  if (others.compares_with_tflite) compat::fail("--compare-with-tflite", kNoLiteRt);
  if (others.executor == "tflite") compat::fail("--tflite-executor tflite", kNoLiteRt);
  if (others.subgraph != 0)
    compat::fail("--subgraph-number must be 0, the main graph. For another signature, use `ulna run --entry`");
}

void list_warnings(const CLI::App& app, Flags& flags, const Others& others) {
  // Scripts write `-e 1`, whose second word Arm NN drops.
  for (const std::string& word : app.remaining()) {
    if (word.starts_with('-')) compat::fail("there is no flag ", compat::quote(word), ". See --help");
    flags.warnings.push_back(compat::quote(word) + " belongs to no flag, and has no effect");
  }
  for (const auto& idle : kIdleFlags) {
    const std::string name = StringTokenizer(idle.names, ",").back();
    if (app.count(name) > 0) flags.warnings.push_back(name + " has no effect: " + idle.reason);
  }
  if (std::ranges::count(flags.backends, "GpuAcc") + std::ranges::count(flags.other_backends, "GpuAcc") == 0) {
    for (const std::string name : {"--cached-network-filepath", "--tuning-path"}) {
      if (app.count(name) > 0) flags.warnings.push_back(name + " has no effect without GpuAcc");
    }
  }
  if (others.executor == "delegate" || others.executor == "opaquedelegate") {
    flags.warnings.push_back("--tflite-executor " + others.executor +
                             " runs the whole model on Ulna, as parser does. LiteRT takes no part");
  } else if (others.executor != "parser") {
    compat::fail("--tflite-executor is ", compat::quote(others.executor), ". Use parser, delegate or opaquedelegate");
  }
}

}  // namespace

std::optional<Flags> read_flags(int count, const char* const* words) {
  Flags flags;
  Others others;
  CLI::App app("Runs a model on Ulna, with the flags and the output of Arm NN's program.", "ExecuteNetwork");
  app.allow_extras()->option_defaults()->take_last();
  add_running(app, flags, others);
  add_tensors(app, flags, others);
  add_optimizing(app, flags, others);
  add_watching(app, flags);
  app.option_defaults()->group("Without effect, but for a warning");
  for (const auto& idle : kIdleFlags) (idle.has_value ? app.add_option(idle.names) : app.add_flag(idle.names));
  try {
    if (count <= 1) throw CLI::CallForHelp();
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return {};
  } catch (const CLI::ParseError& error) {
    compat::fail(compat::printable(error.what()), ". See --help");
  }
  refuse_conflicts(app, flags, others);
  list_warnings(app, flags, others);

  if (others.is_concurrent && flags.pool_size == 0) flags.pool_size = 1;
  if (app.count("--enable-fast-math") > 0) flags.fast_math = others.fast_math;
  for (const std::string& shape : StringTokenizer(others.shapes, ":")) {
    std::vector<unsigned>& sizes = flags.input_shapes.emplace_back();
    for (const std::string& size : StringTokenizer(shape, ", "))
      sizes.push_back(whole_number(size, "--input-tensor-shape", 1, INT_MAX));
  }
  return flags;
}

}  // namespace ulna::execute_network
