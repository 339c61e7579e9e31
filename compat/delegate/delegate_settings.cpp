#include "delegate_settings.hpp"

#include <algorithm>

#include "runtime/settings.hpp"

namespace ulna::delegate {
namespace {

void warn(const std::string& message) { ARMNN_LOG(warning) << message; }

/// DelegateOptions has one list for the runtime's options and the network's. This takes the latter out.
armnn::NetworkOptions take_network_options(std::vector<armnn::BackendOptions>& groups) {
  armnn::NetworkOptions network;
  for (const armnn::BackendOptions& group : std::exchange(groups, {})) {
    for (std::size_t i = 0; i < group.GetOptionCount(); ++i) {
      const std::string name = group.GetOption(i).GetName();
      const bool is_runtimes = name.starts_with("Tuning") || name == "KernelProfilingEnabled";
      (is_runtimes ? groups : network).emplace_back(group.GetBackendId()).AddOption(group.GetOption(i));
    }
  }
  return network;
}

void warn_of_unused(const armnnDelegate::DelegateOptions& given, const Options& options) {
  const auto is_for_gpu = [](const armnn::BackendOptions& group) { return group.GetBackendId() == "GpuAcc"; };
  if (std::ranges::count(options.backends, "opencl") == 0 &&
      (given.GetGpuProfilingState() || std::ranges::any_of(given.GetBackendOptions(), is_for_gpu))) {
    warn("the options for the GPU have no effect, since GpuAcc is not in use");
  }
  const auto& external = given.GetRuntimeOptions().m_ProfilingOptions;
  if (external.m_FileOnly || !external.m_OutgoingCaptureFile.empty() || !external.m_IncomingCaptureFile.empty() ||
      external.m_CapturePeriod != armnn::LOWEST_CAPTURE_PERIOD) {
    warn("the capture files and period have no effect: Ulna does not speak to external profilers");
  }
  if (!given.GetSerializeToDot().empty())
    warn("serialize-to-dot has no effect in the delegate. Use `ulna inspect MODEL --dot-optimized FILE`");
}

}  // namespace

Settings::Settings(const armnnDelegate::DelegateOptions& chosen) : given(chosen) {
  if (given.IsLoggingEnabled()) armnn::ConfigureLogging(true, true, given.GetLoggingSeverity());
  armnn::IRuntime::CreationOptions runtime = given.GetRuntimeOptions();
  const armnn::NetworkOptions network = take_network_options(runtime.m_BackendOptions);
  options = compat::ModelSettings(given.GetBackends(), given.GetOptimizerOptions(), network, warn).options;
  compat::RuntimeSettings(runtime).apply(options);
  warn_of_unused(given, options);
}

}  // namespace ulna::delegate
