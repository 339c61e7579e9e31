#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "armnn/BackendOptions.hpp"
#include "armnn/INetwork.hpp"
#include "armnn/IProfiler.hpp"
#include "armnn/IWorkingMemHandle.hpp"
#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"
#include "armnn/TypesUtils.hpp"
#include "armnn/backends/ICustomAllocator.hpp"

namespace arm {
namespace pipe {
class ILocalPacketHandler;
}
}  // namespace arm

namespace armnn {

class IMemoryOptimizerStrategy;
class IRuntime;
using IRuntimePtr = std::unique_ptr<IRuntime, void (*)(IRuntime*)>;

/// The sources must be Undefined or Malloc.
struct INetworkProperties {
  INetworkProperties(MemorySource inputSource, MemorySource outputSource, bool profilingEnabled = false,
                     ProfilingDetailsMethod detailsMethod = ProfilingDetailsMethod::Undefined,
                     bool externalMemoryManagementEnabled = false)
      : INetworkProperties(false, inputSource, outputSource, profilingEnabled, detailsMethod,
                           externalMemoryManagementEnabled) {}

  /// Until 24.11. Working-memory handles need no `asyncEnabled` here.
  INetworkProperties(bool asyncEnabled, MemorySource inputSource, MemorySource outputSource,
                     bool profilingEnabled = false,
                     ProfilingDetailsMethod detailsMethod = ProfilingDetailsMethod::Undefined,
                     bool externalMemoryManagementEnabled = false)
      : m_ImportEnabled(inputSource != MemorySource::Undefined),
        m_ExportEnabled(outputSource != MemorySource::Undefined),
        m_AsyncEnabled(asyncEnabled),
        m_ProfilingEnabled(profilingEnabled),
        m_OutputNetworkDetailsMethod(detailsMethod),
        m_InputSource(inputSource),
        m_OutputSource(outputSource),
        m_ExternalMemoryManagementEnabled(externalMemoryManagementEnabled) {}

  /// 20.08's.
  INetworkProperties(bool importEnabled = false, bool exportEnabled = false)
      : INetworkProperties(importEnabled ? MemorySource::Malloc : MemorySource::Undefined,
                           exportEnabled ? MemorySource::Malloc : MemorySource::Undefined) {}

  virtual ~INetworkProperties() = default;

  const bool m_ImportEnabled, m_ExportEnabled, m_AsyncEnabled, m_ProfilingEnabled;
  const ProfilingDetailsMethod m_OutputNetworkDetailsMethod;
  const MemorySource m_InputSource, m_OutputSource;
  const bool m_ExternalMemoryManagementEnabled;
};

class IGpuAccTunedParameters;
using IGpuAccTunedParametersPtr = std::shared_ptr<IGpuAccTunedParameters>;

/// Ulna keeps its tuning in a folder, whose name is the file's with ".ulna" added. The file itself is never read.
class IGpuAccTunedParameters {
 public:
  enum class Mode { UseTunedParameters, UpdateTunedParameters };
  enum class TuningLevel { Rapid = 1, Normal, Exhaustive };

  static IGpuAccTunedParameters* CreateRaw(Mode mode, TuningLevel level);
  static IGpuAccTunedParametersPtr Create(Mode mode, TuningLevel level);
  static void Destroy(IGpuAccTunedParameters* parameters);

  virtual void Load(const char* file) = 0;
  virtual void Save(const char* file) const = 0;

 protected:
  virtual ~IGpuAccTunedParameters() = default;
};

/// Holds networks, and runs them. Any thread may call it.
class IRuntime {
 public:
  /// What Ulna cannot honour gives a warning, except for m_ProtectedMode, which is refused.
  struct CreationOptions {
    struct ExternalProfilingOptions {
      bool m_EnableProfiling = false, m_TimelineEnabled = false;
      std::string m_OutgoingCaptureFile, m_IncomingCaptureFile;
      bool m_FileOnly = false;
      uint32_t m_CapturePeriod = LOWEST_CAPTURE_PERIOD;
      std::string m_FileFormat = "binary";
      std::vector<std::shared_ptr<arm::pipe::ILocalPacketHandler>> m_LocalPacketHandlers;
    };

    IGpuAccTunedParametersPtr m_GpuAccTunedParameters;
    bool m_EnableGpuProfiling = false;
    std::string m_DynamicBackendsPath;
    bool m_ProtectedMode = false;
    /// For CpuAcc and CpuRef.
    std::map<BackendId, std::shared_ptr<ICustomAllocator>> m_CustomAllocatorMap;
    std::map<BackendId, std::shared_ptr<IMemoryOptimizerStrategy>> m_MemoryOptimizerStrategyMap;
    ExternalProfilingOptions m_ProfilingOptions;
    std::vector<BackendOptions> m_BackendOptions;
  };

  static IRuntime* CreateRaw(const CreationOptions& options);
  static IRuntimePtr Create(const CreationOptions& options);
  static void Destroy(IRuntime* runtime);

  const IDeviceSpec& GetDeviceSpec() const;

  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network);
  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage);
  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage,
                     const INetworkProperties& properties);
  Status UnloadNetwork(NetworkId id);

  TensorInfo GetInputTensorInfo(NetworkId id, LayerBindingId binding) const;
  TensorInfo GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const;

  /// Runs the network in the caller's buffers, and returns when it is done. Calls for one network wait for each other.
  /// Wrong tensors throw InvalidArgumentException. A run that fails logs why, and returns Failure.
  Status EnqueueWorkload(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs,
                         const std::vector<ImportedInputId>& importedInputs = {},
                         const std::vector<ImportedOutputId>& importedOutputs = {});

  /// As EnqueueWorkload, but only calls with the same handle wait for each other.
  std::unique_ptr<IWorkingMemHandle> CreateWorkingMemHandle(NetworkId id);
  Status Execute(IWorkingMemHandle& handle, const InputTensors& inputs, const OutputTensors& outputs,
                 const std::vector<ImportedInputId>& importedInputs = {},
                 const std::vector<ImportedOutputId>& importedOutputs = {});

  /// Returns an id for each tensor, which stands for it in later runs. The memory must last until the id is cleared.
  std::vector<ImportedInputId> ImportInputs(NetworkId id, const InputTensors& inputs,
                                            MemorySource source = MemorySource::Undefined);
  std::vector<ImportedOutputId> ImportOutputs(NetworkId id, const OutputTensors& outputs,
                                              MemorySource source = MemorySource::Undefined);
  void ClearImportedInputs(NetworkId id, const std::vector<ImportedInputId>& imported);
  void ClearImportedOutputs(NetworkId id, const std::vector<ImportedOutputId>& imported);

  /// Null if no network has the id.
  const std::shared_ptr<IProfiler> GetProfiler(NetworkId id) const;
  /// For a network that was optimised with the debug option. It is called when a run has ended.
  void RegisterDebugCallback(NetworkId id, const DebugCallbackFunction& callback);

 protected:
  IRuntime() = default;
  IRuntime(const IRuntime&) = delete;
  ~IRuntime() = default;
};

}  // namespace armnn
