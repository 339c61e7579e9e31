// The command line, and the exit status.

#include <CLI/CLI.hpp>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <csignal>
#include <new>

#include "cli/commands.hpp"
#include "cli/input_limits.hpp"
#include "cli/progress.hpp"
#include "cli/text.hpp"
#include "core/limits.hpp"
#include "core/os/topology.hpp"

namespace ulna::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

constexpr const char* kExamples = R"(Examples:
  ulna run mobilenet.tflite -i cat.jpg --labels labels.txt
  ulna bench resnet.onnx --threads 1
  ulna inspect model.onnx
  ulna profile model.onnx --html profile.html
  ulna compare model.onnx -i cat.jpg --backend opencl

`ulna COMMAND --help` lists a command's options.
Exit status: 0 done, 1 refused or failed, 2 wrong usage.)";

constexpr const char* kRunExamples = R"(Examples:
  ulna run mobilenet.tflite -i cat.jpg --labels labels.txt --top 3
  ulna run resnet.onnx -i cat.jpg --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --labels labels.txt
  ulna run bert.onnx -i input_ids=ids.npy -i attention_mask=mask.npy -o results
  ulna run segmenter.tflite -i photos/ -o masks --png
  ulna run vad.onnx -i talk.wav -i sr=16000 --rate 16000 --shape input=1x576 --hop 512 --state stateN=state)";

constexpr const char* kBenchExamples = R"(Examples:
  ulna bench mobilenet.tflite --threads 1
  ulna bench resnet.onnx --backend opencl --on-device --cache ~/.cache/ulna
  ulna bench detector.onnx --shape images=1x3x640x640 --seconds 10 --json)";

constexpr const char* kInspectExamples = R"(Examples:
  ulna inspect model.tflite
  ulna inspect model.onnx --dot graph.dot && dot -Tsvg graph.dot -o graph.svg)";

constexpr const char* kProfileExamples = R"(Examples:
  ulna profile mobilenet.tflite --threads 1
  ulna profile resnet.onnx --backend opencl --html profile.html --trace trace.json)";

constexpr const char* kCompareExamples = R"(Examples:
  ulna compare resnet.onnx -i cat.jpg --backend opencl --precision fp16
  ulna compare int8.tflite -i cat.jpg --original float.tflite
  ulna compare model.onnx -i x.npy --expect y.npy)";

/// CLI11's own conversions take "010" as octal and "-1" as unsigned, and its ranges let NaN through.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool valid =
      error == std::errc{} && end == text.data() + text.size() && std::isfinite(static_cast<double>(value));
  return valid ? std::optional(value) : std::nullopt;
}

/// Empty if any part is not a number.
template <class T>
std::vector<T> parse_numbers(std::string_view text, char separator) {
  std::vector<T> values;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    const auto value = parse_number<T>(text.substr(start, end - start));
    if (!value) return {};
    values.push_back(*value);
    start = end + 1;
  }
  return values;
}

/// Adds an option whose every use takes one word. `take` says whether the word was what `expected` describes.
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& placeholder,
                       const std::string& help, const std::string& expected,
                       const std::function<bool(const std::string&)>& take) {
  const auto callback = [=](const CLI::results_t& words) {
    for (const std::string& word : words) {
      if (!take(word)) throw CLI::ValidationError(name + " takes " + expected + ", not \"" + word + '"');
    }
    return true;
  };
  return command.add_option(name, callback, help)->type_name(placeholder);
}

template <class Target>
void add_text(CLI::App& command, const std::string& name, const std::string& placeholder, const std::string& help,
              Target& target) {
  add_value(command, name, placeholder, help, "a name", [&](const std::string& word) {
    target = word;
    return !word.empty();
  });
}

void add_list(CLI::App& command, const std::string& name, const std::string& placeholder, const std::string& help,
              std::vector<std::string>& target) {
  add_value(command, name, placeholder, help, "a name", [&](const std::string& word) {
    target.push_back(word);
    return !word.empty();
  })->take_all();
}

template <class T, class Target>
void add_number(CLI::App& command, const std::string& name, const std::string& placeholder, const std::string& help,
                const std::string& expected, T lowest, T highest, Target& target) {
  add_value(command, name, placeholder, help, expected, [=, &target](const std::string& word) {
    const auto value = parse_number<T>(word);
    if (value) target = *value;
    return value && *value >= lowest && *value <= highest;
  });
}

bool parse_shape(const std::string& word, Options& options) {
  const std::size_t split = word.rfind('=');
  if (split == std::string::npos) return false;
  const auto sizes = parse_numbers<std::int64_t>(std::string_view(word).substr(split + 1), 'x');
  options.shapes[word.substr(0, split)] = sizes;
  return !sizes.empty() && std::ranges::min(sizes) >= 0;
}

void add_backends(CLI::App& command, const std::string& name, const std::string& help,
                  std::vector<std::string>& target) {
  add_value(command, name, "NAME,...", help, "names such as cpu,ref", [&](const std::string& word) {
    target = CLI::detail::split(word, ',');
    return std::ranges::count(target, "") == 0;
  });
}

void add_library_option(CLI::App& command, opencl::Options& options) {
  add_text(command, "--opencl-library", "FILE", "The OpenCL loader or driver to open", options.library);
}

void add_opencl_options(CLI::App& command, opencl::Options& options) {
  command.option_defaults()->group("With --backend opencl");
  add_text(command, "--device", "ID|NAME", "An id from `ulna devices`, or a part of a name there", options.device);
  add_library_option(command, options);
  add_value(command, "--opencl-profile", "desktop|mobile", "The kernels' style (default: mobile on Mali and Adreno)",
            "desktop or mobile", [&](const std::string& word) {
              options.profile = word == "mobile" ? opencl::Profile::Mobile : opencl::Profile::Desktop;
              return word == "desktop" || word == "mobile";
            });
  command.add_flag("--tune", options.tune, "Time the choices of tiles and work-groups; --cache keeps the results");
}

/// Such as "4096", "512M" or "1.5GiB".
void add_size(CLI::App& command, const std::string& name, const std::string& help, std::int64_t& target) {
  add_value(command, name, "SIZE", help, "a size such as 512M or 2G", [&](std::string word) {
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
    const std::size_t end = std::min(word.find_first_of("BKMGT"), word.size());
    const std::string unit = word.substr(end);
    const std::size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
    const double bytes =
        std::ldexp(parse_number<double>(word.substr(0, end)).value_or(0), 10 * static_cast<int>(power));
    const bool is_unit = unit.size() <= 1 || (power > 0 && (unit.substr(1) == "B" || unit.substr(1) == "IB"));
    if (!is_unit || bytes < 1 || bytes >= 0x1p63) return false;
    target = static_cast<std::int64_t>(bytes);
    return true;
  });
}

void add_limits(CLI::App& command, Limits& limits) {
  command.option_defaults()->group("Limits");
  const auto add_count = [&](const std::string& name, const std::string& what, Index lowest, Index highest,
                             Index& target) {
    const std::string range = std::to_string(lowest) + (highest == INT64_MAX ? "" : " to " + std::to_string(highest));
    add_number(command, name, "N", what + " (default: " + std::to_string(target) + ")", "a whole number from " + range,
               lowest, highest, target);
  };
  add_size(command, "--max-tensor", "One tensor (default: 32G)", limits.tensor_bytes);
  add_size(command, "--max-memory", "All tensors and packed weights (default: the machine's)", limits.memory_bytes);
  add_count("--max-nodes", "Nodes in the file", 1, INT64_MAX, limits.nodes);
  add_count("--max-rank", "A tensor's axes", 0, kMaxRank, limits.rank);
  add_count("--max-nesting", "Sub-graphs inside each other", 0, kMaxNesting, limits.nesting);
  add_count("--max-trips", "Trips of all the loops in a run", 0, INT64_MAX, limits.loop_trips);
  add_number(command, "--max-seconds", "S", "One load, compile or run (default: 3600)", "a number above 0", DBL_MIN,
             HUGE_VAL, limits.seconds);
  add_count("--max-pixels", "One picture", 1, INT64_MAX, input_limits.pixels);
  add_size(command, "--max-input", "What a recording or a .npz entry unpacks to (default: 1G)", input_limits.bytes);
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  Options& options = arguments.options;
  command.add_option("MODEL", arguments.model, "A .tflite, .onnx or .armnn file")->required()->type_name("");
  command.option_defaults()->group("With any model");
  add_backends(command, "--backend", "Backends in order of preference; see `ulna devices` (default: cpu)",
               options.backends);
  command.add_flag_callback("--no-fallback", [&] { options.fallback = false; }, "Use only the listed backends");
  add_number(command, "--threads", "N", "Threads (default: one for each usable CPU, little cores aside)",
             "a number from 1 to " + std::to_string(kMaxThreads), 1, kMaxThreads, options.threads);
  add_value(command, "--cpus", "0-3,6", "The CPUs to run on", "CPU numbers and ranges, such as 0-3,6",
            [&](const std::string& word) {
              options.cpus = os::parse_cpu_list(word).value_or(std::vector<int>{});
              return !options.cpus.empty();
            });
  add_value(command, "--shape", "NAME=1x3x224x224", "Sets an input's shape, also where the file fixes another",
            "NAME=SIZES, such as image=1x3x224x224",
            [&](const std::string& word) { return parse_shape(word, options); })
      ->take_all();
  add_value(command, "--precision", "fp32|fp16|bf16", "The type in which floats are multiplied (default: fp32)",
            "fp32, fp16 or bf16", [&](const std::string& word) {
              options.precision = word == "fp16"   ? Precision::Float16
                                  : word == "bf16" ? Precision::BFloat16
                                                   : Precision::Float32;
              return word == "fp32" || word == "fp16" || word == "bf16";
            });
  add_text(command, "--cache", "DIR", "Keeps packed weights and OpenCL binaries there, for a quicker start",
           options.cache);
  command.add_flag_callback(
      "--no-winograd", [&] { options.winograd = false; }, "Slower 3x3 convolutions, in less memory");
  add_text(command, "--entry", "NAME", "The graph to call, such as a TFLite signature", options.entry);
  add_list(command, "--output", "NAME", "Any tensor of the file, in place of the model's outputs; may be repeated",
           options.outputs);
  add_number(command, "--seed", "N", "Where random operators start (default: 0)", "a whole number from 0",
             std::uint64_t{0}, UINT64_MAX, options.seed);
  command.add_flag_callback("--no-optimize", [&] { options.optimize = false; }, "Run the graph without rewrites");
  add_opencl_options(command, options.opencl);
  add_limits(command, arguments.load.limits);
}

void add_input_options(CLI::App& command, Arguments& arguments) {
  Normalization& normalization = arguments.normalization;
  add_list(command, "-i,--input", "[NAME=]FILE",
           "A .npy, .npz, .bin, WAV, JPEG or PNG file, a folder of pictures, or numbers such as [[1,2]]; unnamed ones "
           "fill the inputs in order",
           arguments.inputs);
  add_value(command, "--mean", "M|R,G,B",
            "A float input gets a picture as (byte / 255 - mean) / std (default: the metadata's, or 0)",
            "one number, or three such as 0.485,0.456,0.406", [&](const std::string& word) {
              normalization.mean = parse_numbers<double>(word, ',');
              return normalization.mean.size() == 1 || normalization.mean.size() == 3;
            });
  add_value(command, "--std", "S|R,G,B", "See --mean (default: the metadata's, or 1)",
            "one number that is not 0, or three such as 0.229,0.224,0.225", [&](const std::string& word) {
              const auto& values = normalization.deviation = parse_numbers<double>(word, ',');
              return (values.size() == 1 || values.size() == 3) && std::ranges::count(values, 0.0) == 0;
            });
  add_number(command, "--rate", "HZ", "The sample rate that the model takes (default: its metadata's, or the file's)",
             "a whole number from 1", 1, INT_MAX, arguments.rate);
}

void add_diagnoses(CLI::App& app, Arguments& arguments) {
  CLI::App& inspect_command =
      *app.add_subcommand("inspect", "Will it run here? Contents, placement, memory and obstacles");
  inspect_command.add_flag("--json", arguments.json, "Print one JSON object");
  add_text(inspect_command, "--dot", "FILE", "Draw the imported graph, for Graphviz", arguments.dot);
  add_text(inspect_command, "--dot-optimized", "FILE", "Draw the graph as it is optimised and placed",
           arguments.dot_optimized);
  add_model_options(inspect_command, arguments);
  inspect_command.footer(kInspectExamples)->callback([&] { inspect(arguments); });

  CLI::App& profile_command =
      *app.add_subcommand("profile", "Why is it slow? Each node's time, beside this machine's limits");
  add_input_options(profile_command, arguments);
  add_number(profile_command, "--seconds", "S", "How long to run (default: 2)", "a number from 0", 0.0, HUGE_VAL,
             arguments.seconds);
  add_number(profile_command, "--top", "K", "How many of the slowest nodes to print (default: 20)",
             "a whole number from 1", 1, INT_MAX, arguments.top);
  profile_command.add_flag("--json", arguments.json, "Print one JSON object");
  add_text(profile_command, "--trace", "FILE", "Write a trace, for Perfetto", arguments.trace);
  add_text(profile_command, "--html", "FILE", "Write a report that opens offline", arguments.html);
  add_model_options(profile_command, arguments);
  profile_command.footer(kProfileExamples)->callback([&] { profile(arguments); });

  CLI::App& compare_command =
      *app.add_subcommand("compare", "Where does it go wrong? Each layer's error, beside a reference");
  add_input_options(compare_command, arguments);
  add_backends(compare_command, "--against",
               "The reference's backends; it runs in fp32 without rewrites (default: ref)", arguments.against);
  add_text(compare_command, "--original", "MODEL", "The float model that MODEL was quantised from, as the reference",
           arguments.original);
  add_list(compare_command, "--expect", "[NAME=]FILE",
           "What an output should be: a .npy file, or a folder from `ulna run -o`", arguments.expected);
  add_number(compare_command, "--tolerance", "T", "The error that a layer may add, as a share of its largest value",
             "a number above 0", DBL_MIN, HUGE_VAL, arguments.tolerance);
  compare_command.add_flag("--json", arguments.json, "Print one JSON object");
  add_model_options(compare_command, arguments);
  compare_command.footer(kCompareExamples)->callback([&] { compare(arguments); });
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& run_command = *app.add_subcommand("run", "Run a model, and summarise, rank or save its outputs");
  add_input_options(run_command, arguments);
  add_number(run_command, "--hop", "N", "Samples from one frame of a recording to the next (default: a frame)",
             "a whole number from 1", 1, INT_MAX, arguments.hop);
  add_list(run_command, "--state", "OUTPUT=INPUT", "Feed an output back in the next frame; may be repeated",
           arguments.states);
  add_text(run_command, "-o", "DIR", "Write DIR/output_0.npy, output_1.npy, ...", arguments.output_folder);
  run_command.add_flag("--png", arguments.png, "Also write masks, depth maps and pictures as PNG files")->needs("-o");
  add_text(run_command, "--labels", "FILE", "Print the best classes; FILE has one label a line", arguments.labels);
  add_number(run_command, "--top", "K", "How many classes to print (default: 5)", "a whole number from 1", 1, INT_MAX,
             arguments.top);
  add_model_options(run_command, arguments);
  run_command.footer(kRunExamples)->callback([&] { run(arguments); });

  CLI::App& bench_command = *app.add_subcommand("bench", "Time a model; inputs that are not given are made up");
  add_input_options(bench_command, arguments);
  add_number(bench_command, "--seconds", "S", "How long to run (default: 2)", "a number from 0", 0.0, HUGE_VAL,
             arguments.seconds);
  bench_command.add_flag("--on-device", arguments.on_device, "Keep the inputs and outputs on the OpenCL device");
  bench_command.add_flag("--json", arguments.json, "Print one JSON object");
  add_model_options(bench_command, arguments);
  bench_command.footer(kBenchExamples)->callback([&] { bench(arguments); });

  add_diagnoses(app, arguments);

  CLI::App& devices_command = *app.add_subcommand("devices", "List the backends and what they run on");
  add_library_option(devices_command, arguments.options.opencl);
  devices_command.footer("ULNA_ISA=portable|avx2|avx512|... caps the instruction set of `cpu`.")->callback([&] {
    list_devices(arguments);
  });
}

int dispatch(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Runs trained neural networks from .tflite, .onnx and .armnn files.", "ulna");
  app.footer(kExamples)->require_subcommand(0, 1)->set_version_flag("--version", "ulna " + std::string(version()));
  add_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + ' ';
    print_message(printable(error.what()) + ". See `ulna " + command + "--help`");
    return kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }
  flush_output();
  return 0;
}

}  // namespace
}  // namespace ulna::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);             // A limit on the size of files then fails a write, which is cleaned up.
  ulna::set_log_level(ulna::LogLevel::Off);  // The command has notes of its own, which name its flags.
  try {
    return ulna::cli::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    ulna::cli::erase_progress();
    ulna::cli::print_message("out of memory. Try smaller inputs, or a smaller batch");
  } catch (const std::exception& error) {
    ulna::cli::erase_progress();
    ulna::cli::print_message(error.what());
  }
  return ulna::cli::kFailed;
}
