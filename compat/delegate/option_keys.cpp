// The external delegate's options, which come as text.
#include <strings.h>

#include <charconv>
#include <map>

#include "DelegateOptions.hpp"
#include "basics/text.hpp"

namespace armnnDelegate {
namespace {

using ulna::compat::fail;
using ulna::compat::quote;

/// Each key is asked for once, and those that are left over are unknown.
class Keys {
 public:
  Keys(const char* const* keys, const char* const* values, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      if (keys == nullptr || values == nullptr || keys[i] == nullptr || values[i] == nullptr)
        fail("the key or the value of option ", i, " is a null pointer");
      values_[keys[i]] = values[i];
    }
  }

  /// These return whether the key is there, and otherwise leave `value` alone.
  bool read(const char* key, std::string& value) {
    known_.append(known_.empty() ? "" : ", ").append(key);
    const auto entry = values_.extract(key);
    if (entry) value = entry.mapped();
    return !entry.empty();
  }

  bool read(const char* key, bool& value) {
    std::string text;
    if (!read(key, text)) return false;
    value = text == "1" || strcasecmp(text.c_str(), "true") == 0;
    if (!value && text != "0" && strcasecmp(text.c_str(), "false") != 0)
      fail("the option ", key, " is ", quote(text), ", but must be true or false");
    return true;
  }

  bool read(const char* key, unsigned& value, unsigned most) {
    std::string text;
    if (!read(key, text)) return false;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (problem != std::errc() || end != text.data() + text.size() || value > most)
      fail("the option ", key, " is ", quote(text), ", but must be a whole number from 0 to ", most);
    return true;
  }

  void refuse_the_rest() const {
    if (!values_.empty()) fail("the delegate has no option ", quote(values_.begin()->first), ". It has ", known_);
  }

 private:
  std::map<std::string, std::string> values_;
  std::string known_;
};

std::vector<armnn::BackendId> backends_in(const std::string& list) {
  std::vector<armnn::BackendId> backends;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream >> std::ws, name, ',');) backends.emplace_back(name);
  return backends;
}

armnn::OptimizerOptions read_optimizer_options(Keys& keys) {
  constexpr unsigned kMostThreads = 64;
  armnn::OptimizerOptions options;
  keys.read("reduce-fp32-to-fp16", options.m_ReduceFp32ToFp16);
  keys.read("reduce-fp32-to-bf16", options.m_ReduceFp32ToBf16);
  keys.read("debug-data", options.m_Debug);
  // These three hold in any case: shapes are always inferred, and LiteRT's buffers are used where they lie.
  keys.read("memory-import", options.m_ImportEnabled);
  keys.read("allow-expanded-dims", options.m_AllowExpandedDims);
  if (bool infers = false; keys.read("infer-output-shape", infers) && infers)
    options.m_shapeInferenceMethod = armnn::ShapeInferenceMethod::InferAndValidate;
  if (unsigned threads = 0; keys.read("number-of-threads", threads, kMostThreads))
    options.m_ModelOptions.push_back({"CpuAcc", {{"NumberOfThreads", threads}}});
  if (bool is_fast = false; keys.read("enable-fast-math", is_fast)) {
    for (const char* backend : {"CpuAcc", "GpuAcc"})
      options.m_ModelOptions.push_back({backend, {{"FastMathEnabled", is_fast}}});
  }
  return options;
}

void read_gpu_options(Keys& keys, armnn::IRuntime::CreationOptions& options) {
  constexpr unsigned kMostTuningLevel = 3;
  const auto read = [&](const char* key, const char* name, auto value, auto... most) {
    if (keys.read(key, value, most...)) options.m_BackendOptions.push_back({"GpuAcc", {{name, value}}});
  };
  read("gpu-tuning-level", "TuningLevel", 0U, kMostTuningLevel);
  read("gpu-tuning-file", "TuningFile", std::string());
  read("gpu-mlgo-tuning-file", "MLGOTuningFilePath", std::string());
  read("gpu-kernel-profiling-enabled", "KernelProfilingEnabled", false);
  read("save-cached-network", "SaveCachedNetwork", false);
  read("cached-network-filepath", "CachedNetworkFilePath", std::string());
  keys.read("gpu-enable-profiling", options.m_EnableGpuProfiling);
}

void read_external_profiling(Keys& keys, armnn::IRuntime::CreationOptions::ExternalProfilingOptions& options) {
  keys.read("enable-external-profiling", options.m_EnableProfiling);
  keys.read("timeline-profiling", options.m_TimelineEnabled);
  keys.read("file-only-external-profiling", options.m_FileOnly);
  keys.read("outgoing-capture-file", options.m_OutgoingCaptureFile);
  keys.read("incoming-capture-file", options.m_IncomingCaptureFile);
  keys.read("counter-capture-period", options.m_CapturePeriod, UINT32_MAX);
  if (keys.read("profiling-file-format", options.m_FileFormat) && options.m_FileFormat != "binary")
    fail("the option profiling-file-format is ", quote(options.m_FileFormat), ", but must be binary");
}

}  // namespace

DelegateOptions::DelegateOptions(const char* const* keys, const char* const* values, size_t count,
                                 void (*)(const char*)) {
  Keys given(keys, values, count);
  if (std::string list; given.read("backends", list)) backends_ = backends_in(list);
  if (std::string level; given.read("logging-severity", level)) SetLoggingSeverity(level);
  given.read("disable-tflite-runtime-fallback", forbids_fallback_);
  optimizer_ = read_optimizer_options(given);
  given.read("enable-internal-profiling", profiles_);
  if (unsigned detail = 0; given.read("internal-profiling-detail", detail, 2))
    detail_ = static_cast<armnn::ProfilingDetailsMethod>(detail);
  given.read("serialize-to-dot", dot_file_);
  given.read("dynamic-backends-path", runtime_.m_DynamicBackendsPath);
  read_gpu_options(given, runtime_);
  read_external_profiling(given, runtime_.m_ProfilingOptions);
  given.refuse_the_rest();
}

}  // namespace armnnDelegate
