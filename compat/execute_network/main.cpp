// ExecuteNetwork's course, and the lines that scripts parse.
#include <csignal>

#include "basics/text.hpp"
#include "network.hpp"

namespace ulna::execute_network {
namespace {

using compat::fail;
using compat::printable;

void print_tensors(const char* heading, const Values& values) {
  std::cout << heading << " in order:\n";
  for (const Value& value : values) {
    const armnn::TensorInfo& info = value.info;
    std::cout << printable(value.name) << ", " << info.GetShape() << ", " << GetDataTypeName(info.GetDataType());
    if (info.IsQuantized()) {
      const bool has_many = info.HasMultipleQuantizationScales();
      std::cout << " Quantization Offset: " << info.GetQuantizationOffset()
                << (has_many ? " Quantization scales: " : " Quantization scale: ");
      if (!has_many) std::cout << info.GetQuantizationScale();
      for (const float scale : has_many ? info.GetQuantizationScales() : std::vector<float>())
        std::cout << scale << ", ";
    }
    std::cout << '\n';
  }
}

void print_summary(const Network& network) {
  std::cout << "===== Network Info =====\n";
  print_tensors("Inputs", network.inputs());
  print_tensors("Outputs", network.outputs());
  std::cout << '\n';
}

/// As in Arm NN, a run that is too slow does not change the exit status.
void print_time(double milliseconds, double threshold) {
  log_milliseconds("Inference time", milliseconds);
  if (threshold == 0) return;
  log_milliseconds("Threshold time", threshold);
  log_milliseconds("Threshold time - Inference time", threshold - milliseconds);
  if (milliseconds > threshold) ARMNN_LOG(fatal) << "The inference time is greater than the threshold time";
}

void print_error(const Value& value, const Value& other) {
  const auto *a = static_cast<const std::uint8_t*>(value.tensor.data()),
             *b = static_cast<const std::uint8_t*>(other.tensor.data());
  const std::size_t bytes = value.tensor.byte_size();
  double sum = 0;
  for (std::size_t i = 0; i < bytes; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  std::cout << "Byte level root mean square error: " << (bytes > 0 ? std::sqrt(sum / bytes) : 0) << '\n';
}

/// How many groups the files make, with one file for each of the values.
std::size_t count_groups(const Words& files, const Values& values, const char* flag, const Flags& flags) {
  if (files.empty()) return 0;
  if (values.empty() || files.size() % values.size() != 0)
    fail(flag, " has ", files.size(), " files, but takes groups of ", values.size(), ", one group for each run");
  if (flags.reuses_buffers && files.size() > values.size()) fail("with --reuse-buffers, ", flag, " takes one group");
  return files.size() / values.size();
}

std::vector<Values> read_inputs(const Values& inputs, const Flags& flags) {
  if (flags.input_files.empty()) {
    ARMNN_LOG(warning) << "There are no input files (-d), so the inputs are zeros";
    return {inputs};
  }
  std::vector<Values> groups(count_groups(flags.input_files, inputs, "--input-tensor-data", flags));
  for (std::size_t i = 0; i < flags.input_files.size(); ++i)
    groups[i / inputs.size()].push_back(read_value(flags.input_files[i], inputs[i % inputs.size()], flags.quantizes));
  return groups;
}

Value as_shown(const Value& value, const Flags& flags) { return flags.dequantizes ? value.real() : value; }

/// What each of a number of groups had from the last run that was its turn.
class LastResults {
 public:
  explicit LastResults(std::size_t groups) : groups_(groups) {}

  void keep(unsigned run, const Values& outputs) {
    if (groups_.empty()) return;
    for (Value& value : groups_[run % groups_.size()] = outputs) value.tensor = value.tensor.clone();
  }

  Values all() const {
    Values values;
    for (const Values& group : groups_) values.insert(values.end(), group.begin(), group.end());
    return values;
  }

 private:
  std::vector<Values> groups_;
};

void report_run(const Flags& flags, unsigned run, const Values& outputs, double milliseconds) {
  for (std::size_t i = 0; i < outputs.size() && !(flags.is_quiet && flags.output_files.empty()); ++i) {
    const Value value = as_shown(outputs[i], flags);
    if (!flags.output_files.empty())
      write_value(flags.output_files[(std::uint64_t{run} * outputs.size() + i) % flags.output_files.size()], value);
    if (!flags.is_quiet) std::cout << printable(value.name) << ": " << text_of(value, true) << '\n';
  }
  print_time(milliseconds, flags.threshold_ms);
}

/// The second network writes no files, and is not watched.
void compare_with_backends(armnn::IRuntime& runtime, Flags flags, const std::vector<Values>& groups, unsigned runs,
                           const Values& ours) {
  flags.backends = flags.other_backends;
  flags.output_files.clear();
  flags.draws = flags.prints_layers = flags.writes_layers = flags.profiles = false;
  const Network network(runtime, flags);
  print_summary(network);
  LastResults theirs(groups.size());
  network.run(groups, runs, [&](unsigned run, const Values& outputs, double milliseconds) {
    report_run(flags, run, outputs, milliseconds);
    theirs.keep(run, outputs);
  });
  for (std::size_t i = 0; const Value& other : theirs.all()) print_error(ours[i++], other);
}

void execute(armnn::IRuntime& runtime, const Flags& flags) {
  const Network network(runtime, flags);
  if (flags.serializes) return print_summary(network);

  // Every file is checked before the first run, and those of -C are read before -w can replace them.
  const Values ends = network.outputs();
  const std::vector<Values> groups = read_inputs(network.inputs(), flags);
  const unsigned runs = flags.iterations > 0 ? flags.iterations : groups.size();
  const std::size_t written = count_groups(flags.output_files, ends, "--write-outputs-to-file", flags);
  const std::size_t compared = count_groups(flags.compared_files, ends, "--compare-output", flags);
  Values stored;
  for (const std::string& path : flags.compared_files)
    stored.push_back(read_value(path, as_shown(ends[stored.size() % ends.size()], flags), false));
  if (std::max({groups.size(), written, compared}) > runs)
    ARMNN_LOG(warning) << "There are more groups of files than the " << runs << " runs, so some are not used";
  if (written + compared > 0 && flags.output_names.empty() && !std::ranges::is_sorted(ends, {}, &Value::name))
    ARMNN_LOG(warning) << "Files follow the model's order of outputs, where Arm NN sorts them by name. Choose with -o";

  print_summary(network);
  LastResults for_files(compared), for_backends(flags.other_backends.empty() ? 0 : groups.size());
  network.run(groups, runs, [&](unsigned run, const Values& outputs, double milliseconds) {
    report_run(flags, run, outputs, milliseconds);
    for_files.keep(run, outputs);
    for_backends.keep(run, outputs);
  });
  if (flags.profiles) network.print_profile();
  for (std::size_t i = 0; const Value& value : for_files.all()) {
    print_error(as_stored(flags.compared_files[i], as_shown(value, flags)), stored[i]);
    ++i;
  }
  if (!flags.other_backends.empty()) compare_with_backends(runtime, flags, groups, runs, for_backends.all());
}

void start(const Flags& flags) {
  for (const std::string& warning : flags.warnings) ARMNN_LOG(warning) << warning;
  armnn::IRuntime::CreationOptions options;
  options.m_BackendOptions = {{"GpuAcc", {{"TuningLevel", flags.tuning_level}, {"TuningFile", flags.tuning_file}}}};
  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create(options);
  if (flags.writes_layers && flags.prints_layers) ARMNN_LOG(warning) << "-p has no effect together with -F";
  execute(*runtime, flags);
}

}  // namespace
}  // namespace ulna::execute_network

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then fails a write, which is cleaned up.
  armnn::ConfigureLogging(true, false, armnn::LogSeverity::Info);
  try {
    if (const auto flags = ulna::execute_network::read_flags(argc, argv)) ulna::execute_network::start(*flags);
    if (std::cout.flush()) return EXIT_SUCCESS;
    std::cerr << "Fatal: cannot write to standard output\n";
  } catch (const std::bad_alloc&) {
    ARMNN_LOG(fatal) << "out of memory. Try smaller inputs";
  } catch (const std::exception& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) ARMNN_LOG(fatal) << ulna::compat::printable(line);
  }
  return EXIT_FAILURE;
}
