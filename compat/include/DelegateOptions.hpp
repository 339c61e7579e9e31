#pragma once

#include <string>
#include <vector>

#include "armnn/ArmNN.hpp"
#include "armnn/Logging.hpp"
#include "armnn/Optional.hpp"

namespace armnnDelegate {

class DelegateOptions {
  using Backends = std::vector<armnn::BackendId>;
  using Severity = armnn::Optional<armnn::LogSeverity>;
  using Callback = armnn::Optional<armnn::DebugCallbackFunction>;

 public:
  /// For CpuAcc.
  DelegateOptions() = default;
  DelegateOptions(const Backends& backends, const std::vector<armnn::BackendOptions>& backendOptions = {},
                  const Severity& severity = {})
      : backends_(backends), severity_(severity) {
    runtime_.m_BackendOptions = backendOptions;
  }
  DelegateOptions(const Backends& backends, const armnn::OptimizerOptionsOpaque& optimizerOptions,
                  const Severity& severity = {}, const Callback& debugCallback = {})
      : backends_(backends), optimizer_(optimizerOptions), severity_(severity), callback_(debugCallback) {}
  DelegateOptions(armnn::Compute backend, const std::vector<armnn::BackendOptions>& backendOptions = {},
                  const Severity& severity = {})
      : DelegateOptions(Backends{backend}, backendOptions, severity) {}
  DelegateOptions(armnn::Compute backend, const armnn::OptimizerOptionsOpaque& optimizerOptions,
                  const Severity& severity = {}, const Callback& debugCallback = {})
      : DelegateOptions(Backends{backend}, optimizerOptions, severity, debugCallback) {}

  /// From the external delegate's keys and values, in any order. An unknown key or a bad value throws
  /// armnn::InvalidArgumentException, and is not passed to `reportError` as well.
  DelegateOptions(const char* const* keys, const char* const* values, size_t count, void (*reportError)(const char*));

  const Backends& GetBackends() const { return backends_; }
  void SetBackends(const Backends& backends) { backends_ = backends; }

  const armnn::OptimizerOptionsOpaque& GetOptimizerOptions() const { return optimizer_; }
  void SetOptimizerOptions(const armnn::OptimizerOptionsOpaque& options) { optimizer_ = options; }

  const armnn::IRuntime::CreationOptions& GetRuntimeOptions() const { return runtime_; }
  void SetRuntimeOptions(const armnn::IRuntime::CreationOptions& options) { runtime_ = options; }

  // These are parts of the runtime's options.
  const std::vector<armnn::BackendOptions>& GetBackendOptions() const { return runtime_.m_BackendOptions; }
  void AddBackendOption(const armnn::BackendOptions& options) { runtime_.m_BackendOptions.push_back(options); }
  const std::string& GetDynamicBackendsPath() const { return runtime_.m_DynamicBackendsPath; }
  void SetDynamicBackendsPath(const std::string& path) { runtime_.m_DynamicBackendsPath = path; }
  bool GetGpuProfilingState() const { return runtime_.m_EnableGpuProfiling; }
  void SetGpuProfilingState(bool enabled) { runtime_.m_EnableGpuProfiling = enabled; }

  /// Creating the delegate gives the whole process this level.
  void SetLoggingSeverity(const armnn::LogSeverity& level) { severity_ = level; }
  void SetLoggingSeverity(const std::string& level) { severity_ = armnn::StringToLogLevel(level); }
  bool IsLoggingEnabled() const { return severity_.has_value(); }
  armnn::LogSeverity GetLoggingSeverity() const { return severity_.value(); }

  const Callback& GetDebugCallbackFunction() const { return callback_; }

  void SetInternalProfilingParams(bool enabled, const armnn::ProfilingDetailsMethod& detail) {
    profiles_ = enabled;
    detail_ = detail;
  }
  bool GetInternalProfilingState() const { return profiles_; }
  const armnn::ProfilingDetailsMethod& GetInternalProfilingDetail() const { return detail_; }

  const std::string& GetSerializeToDot() const { return dot_file_; }
  void SetSerializeToDot(const std::string& file) { dot_file_ = file; }

  /// Makes it an error that a node would stay with the interpreter.
  void DisableTfLiteRuntimeFallback(bool disabled) { forbids_fallback_ = disabled; }
  bool TfLiteRuntimeFallbackDisabled() const { return forbids_fallback_; }

 private:
  Backends backends_ = {armnn::Compute::CpuAcc};
  armnn::OptimizerOptionsOpaque optimizer_;
  armnn::IRuntime::CreationOptions runtime_;
  Severity severity_;
  Callback callback_;
  bool profiles_ = false;
  armnn::ProfilingDetailsMethod detail_ = armnn::ProfilingDetailsMethod::DetailsWithEvents;
  std::string dot_file_;
  bool forbids_fallback_ = false;
};

}  // namespace armnnDelegate
