// The methods of IRuntime.
#include <algorithm>
#include <iomanip>

#include "armnn/Version.hpp"
#include "basics/text.hpp"
#include "runtime/session.hpp"

namespace armnn {
namespace {

using namespace ulna::compat;

void log_time(const char* what, double start) {
  ARMNN_LOG(info) << what << " time: " << std::fixed << std::setprecision(2) << (microseconds_now() - start) / 1e3
                  << " ms.";
}

struct Runtime final : IRuntime {
  /// Null if there is none. A run keeps its Session alive while another thread unloads the network.
  std::shared_ptr<Session> find(NetworkId id) const {
    const std::scoped_lock lock(mutex);
    const auto found = sessions.find(id);
    return found != sessions.end() ? found->second : nullptr;
  }

  std::shared_ptr<Session> at(NetworkId id) const {
    std::shared_ptr<Session> session = find(id);
    if (!session) fail("no network is loaded with the id ", id);
    return session;
  }

  DeviceSpec device;
  mutable std::mutex mutex;
  std::map<NetworkId, std::shared_ptr<Session>> sessions;
  NetworkId next_id = 0;
};

Runtime& inside(IRuntime& runtime) { return static_cast<Runtime&>(runtime); }
const Runtime& inside(const IRuntime& runtime) { return static_cast<const Runtime&>(runtime); }

template <class Thrown>
void require_host_memory(MemorySource source) {
  if (source == MemorySource::Undefined || source == MemorySource::Malloc) return;
  fail<Thrown>(
      "through this API Ulna takes only memory of MemorySource::Malloc. Map the buffer, or use "
      "ulna::opencl::Tensor::import_dma_buf");
}

template <class Tensors>
std::vector<unsigned> import(const std::shared_ptr<Session>& session, Side LoadedNetwork::* member,
                             const Tensors& tensors) {
  Side& side = session->network().*member;
  std::vector<Buffer> buffers;
  for (const auto& [binding, tensor] : tensors)
    buffers.push_back(side.buffer_of(binding, tensor.GetInfo(), tensor.GetMemoryArea()));
  const std::scoped_lock lock(session->network().mutex);
  std::vector<unsigned> ids;
  for (const Buffer& buffer : buffers) {
    // Callers import the same buffers before each run, and never clear them.
    auto found = std::ranges::find_if(side.imported, [&](const auto& entry) { return entry.second == buffer; });
    if (found == side.imported.end()) found = side.imported.emplace(side.next_id++, buffer).first;
    ids.push_back(found->first);
  }
  return ids;
}

void clear(const std::shared_ptr<Session>& session, Side LoadedNetwork::* member, const std::vector<unsigned>& ids) {
  const std::scoped_lock lock(session->network().mutex);
  Side& side = session->network().*member;
  for (const unsigned id : ids) {
    if (id >= side.next_id) fail("no tensor was imported with the id ", id);
    side.imported.erase(id);
  }
}

TensorInfo info_at(const std::shared_ptr<Session>& session, Side LoadedNetwork::* member, LayerBindingId binding) {
  const Side& side = session->network().*member;
  return side.ports[side.port_of(binding)].info;
}

Compiled prepare(Runtime& runtime, IOptimizedNetworkPtr network, const INetworkProperties& properties) {
  const double start = microseconds_now();
  if (!network) fail("the optimised network is a null pointer");
  require_host_memory<MemoryImportException>(properties.m_InputSource);
  require_host_memory<MemoryExportException>(properties.m_OutputSource);
  if (properties.m_ExternalMemoryManagementEnabled) {
    ARMNN_LOG(warning) << "m_ExternalMemoryManagementEnabled has no effect: Ulna plans memory itself";
  }
  Compiled compiled = std::move(static_cast<OptimizedNetwork&>(*network).compiled);
  compiled.compile_for(runtime.device.settings);
  if (properties.m_OutputNetworkDetailsMethod != ProfilingDetailsMethod::Undefined) {
    compiled.profiler->EnableNetworkDetailsToStdOut(properties.m_OutputNetworkDetailsMethod);
  }
  if (properties.m_ProfilingEnabled) compiled.profiler->EnableProfiling(true);
  if (compiled.profiler->IsProfilingEnabled())
    compiled.profiler->record_phase("loaded_network_measurements", "LoadedNetwork", start);
  return compiled;
}

}  // namespace

IRuntime* IRuntime::CreateRaw(const CreationOptions& options) {
  const double start = microseconds_now();
  ARMNN_LOG(info) << "ArmNN v" ARMNN_VERSION;
  auto runtime = std::make_unique<Runtime>();
  runtime->device.settings = std::make_shared<RuntimeSettings>(options);
  log_time("Initialization", start);
  return runtime.release();
}

IRuntimePtr IRuntime::Create(const CreationOptions& options) { return {CreateRaw(options), Destroy}; }

void IRuntime::Destroy(IRuntime* runtime) {
  if (runtime == nullptr) return;
  const double start = microseconds_now();
  delete &inside(*runtime);
  log_time("Shutdown", start);
}

const IDeviceSpec& IRuntime::GetDeviceSpec() const { return inside(*this).device; }

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network) {
  std::string logged;
  return LoadNetwork(id, std::move(network), logged);
}

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage) {
  return LoadNetwork(id, std::move(network), errorMessage, INetworkProperties());
}

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& errorMessage,
                             const INetworkProperties& properties) try {
  Runtime& runtime = inside(*this);
  const auto loaded = std::make_shared<LoadedNetwork>(prepare(runtime, std::move(network), properties));
  const std::scoped_lock lock(runtime.mutex);
  id = runtime.next_id++;
  runtime.sessions.emplace(id, std::make_shared<Session>(id, loaded));
  return Status::Success;
} catch (const std::exception& error) {
  errorMessage = error.what();
  ARMNN_LOG(error) << "the network cannot be loaded: " << errorMessage;
  return Status::Failure;
}

Status IRuntime::UnloadNetwork(NetworkId id) {
  Runtime& runtime = inside(*this);
  // The Session ends after the lock is given back.
  const auto removed = (std::scoped_lock(runtime.mutex), runtime.sessions.extract(id));
  if (removed) return Status::Success;
  ARMNN_LOG(warning) << "no network is loaded with the id " << id;
  return Status::Failure;
}

TensorInfo IRuntime::GetInputTensorInfo(NetworkId id, LayerBindingId binding) const {
  return info_at(inside(*this).at(id), &LoadedNetwork::inputs, binding);
}

TensorInfo IRuntime::GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const {
  return info_at(inside(*this).at(id), &LoadedNetwork::outputs, binding);
}

Status IRuntime::EnqueueWorkload(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs,
                                 const std::vector<ImportedInputId>& importedInputs,
                                 const std::vector<ImportedOutputId>& importedOutputs) {
  if (const std::shared_ptr<Session> session = inside(*this).find(id)) {
    return session->run(inputs, outputs, importedInputs, importedOutputs);
  }
  ARMNN_LOG(error) << "no network is loaded with the id " << id;
  return Status::Failure;
}

std::unique_ptr<IWorkingMemHandle> IRuntime::CreateWorkingMemHandle(NetworkId id) {
  if (const std::shared_ptr<Session> session = inside(*this).find(id)) {
    return std::make_unique<Session>(id, session->shared_network());
  }
  ARMNN_LOG(error) << "no network is loaded with the id " << id;
  return nullptr;
}

Status IRuntime::Execute(IWorkingMemHandle& handle, const InputTensors& inputs, const OutputTensors& outputs,
                         const std::vector<ImportedInputId>& importedInputs,
                         const std::vector<ImportedOutputId>& importedOutputs) {
  auto* session = dynamic_cast<Session*>(&handle);
  const std::shared_ptr<Session> loaded = inside(*this).find(handle.GetNetworkId());
  if (session != nullptr && loaded && loaded->shared_network() == session->shared_network()) {
    return session->run(inputs, outputs, importedInputs, importedOutputs);
  }
  ARMNN_LOG(error) << "the working memory is of no network that this runtime has loaded";
  return Status::Failure;
}

std::vector<ImportedInputId> IRuntime::ImportInputs(NetworkId id, const InputTensors& inputs, MemorySource source) {
  require_host_memory<MemoryImportException>(source);
  return import(inside(*this).at(id), &LoadedNetwork::inputs, inputs);
}

std::vector<ImportedOutputId> IRuntime::ImportOutputs(NetworkId id, const OutputTensors& outputs, MemorySource source) {
  require_host_memory<MemoryImportException>(source);
  return import(inside(*this).at(id), &LoadedNetwork::outputs, outputs);
}

void IRuntime::ClearImportedInputs(NetworkId id, const std::vector<ImportedInputId>& imported) {
  clear(inside(*this).at(id), &LoadedNetwork::inputs, imported);
}

void IRuntime::ClearImportedOutputs(NetworkId id, const std::vector<ImportedOutputId>& imported) {
  clear(inside(*this).at(id), &LoadedNetwork::outputs, imported);
}

const std::shared_ptr<IProfiler> IRuntime::GetProfiler(NetworkId id) const {
  const std::shared_ptr<Session> session = inside(*this).find(id);
  return session ? session->network().compiled.profiler : nullptr;
}

void IRuntime::RegisterDebugCallback(NetworkId id, const DebugCallbackFunction& callback) {
  const std::shared_ptr<Session> session = inside(*this).at(id);
  if (callback && session->network().compiled.probes.empty()) {
    ARMNN_LOG(warning) << "the debug callback will not be called: network " << id
                       << " was optimised without the debug option";
  }
  const std::scoped_lock lock(session->network().mutex);
  session->network().callback = callback;
}

}  // namespace armnn
