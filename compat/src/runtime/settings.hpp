// From Arm NN's options to Ulna's. Each one is honoured, or else reported.
#pragma once

#include <functional>

#include "armnn/IRuntime.hpp"
#include "ulna/ulna.hpp"

namespace ulna::compat {

using Warn = std::function<void(const std::string& message)>;

/// What a runtime's options mean for each network in it.
struct RuntimeSettings {
  /// Logs warnings. Throws for an option that must not be passed over.
  explicit RuntimeSettings(const armnn::IRuntime::CreationOptions& options);
  RuntimeSettings() = default;

  /// `options` has its backends.
  void apply(Options& options) const;

  std::shared_ptr<std::pmr::memory_resource> allocator;
  bool tunes = false;
  std::string tuning_file;
  armnn::IGpuAccTunedParametersPtr tuned_parameters;
};

/// What a runtime hands to Optimize, which compiles.
struct DeviceSpec final : armnn::IDeviceSpec {
  const armnn::BackendIdSet& GetSupportedBackends() const override;

  std::shared_ptr<const RuntimeSettings> settings;
};

struct ModelSettings {
  ModelSettings(const std::vector<armnn::BackendId>& backends, const armnn::OptimizerOptionsOpaque& optimizer,
                const armnn::NetworkOptions& network, const Warn& warn);

  Options options;
  bool infers_shapes;
};

}  // namespace ulna::compat
