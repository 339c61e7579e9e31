#include "runtime/backends.hpp"

#include <algorithm>

#include "armnn/BackendHelper.hpp"
#include "armnn/BackendRegistry.hpp"
#include "basics/text.hpp"
#include "ulna/ulna.hpp"

namespace ulna::compat {
namespace {

constexpr BackendNames kBackends[] = {{"CpuAcc", "cpu", "Neon", "NeonKernelTimer"},
                                      {"CpuRef", "ref", "Ref", nullptr},
                                      {"GpuAcc", "opencl", "Cl", "OpenClKernelTimer"}};

std::string find_gpu_obstacle() {
  const std::vector<Device> all = devices();
  const auto gpu = std::ranges::find(all, "opencl", &Device::backend);
  return gpu == all.end() ? "Ulna was built without OpenCL" : gpu->available ? "" : gpu->description;
}

}  // namespace

const BackendNames* names_of(const armnn::BackendId& id) {
  const auto* found = std::ranges::find(kBackends, id.Get(), &BackendNames::id);
  return found != std::end(kBackends) ? found : nullptr;
}

const BackendNames& names_of_ours(std::string_view backend) {
  const auto* found = std::ranges::find(kBackends, backend, &BackendNames::ours);
  return found != std::end(kBackends) ? *found : kBackends[0];
}

std::string obstacle_of(const armnn::BackendId& id) {
  if (names_of(id) == nullptr)
    return concat("there is no backend ", quote(id.Get()), ", only CpuAcc, CpuRef and GpuAcc");
  if (id != armnn::Compute::GpuAcc) return "";
  static const std::string obstacle = find_gpu_obstacle();
  return obstacle.empty() ? "" : "GpuAcc is not available: " + obstacle;
}

}  // namespace ulna::compat

namespace armnn {

using ulna::compat::kBackends;
using FoundOption = Optional<const BackendOptions::BackendOption>;

BackendRegistry& BackendRegistryInstance() {
  static BackendRegistry stateless;
  return stateless;
}

bool BackendRegistry::IsBackendRegistered(const BackendId& id) const { return ulna::compat::obstacle_of(id).empty(); }

BackendIdSet BackendRegistry::GetBackendIds() const {
  BackendIdSet ids;
  for (const auto& backend : kBackends) {
    if (IsBackendRegistered(backend.id)) ids.insert(backend.id);
  }
  return ids;
}

std::string BackendRegistry::GetBackendIdsAsString() const {
  std::string list;
  for (const auto& backend : kBackends) {
    if (IsBackendRegistered(backend.id)) list.append(list.empty() ? "" : ", ").append(backend.id);
  }
  return list;
}

FoundOption GetCapability(const std::string& name, const BackendCapabilities& listed) {
  for (size_t i = 0; i < listed.GetOptionCount(); ++i) {
    if (listed.GetOption(i).GetName() == name) return listed.GetOption(i);
  }
  return {};
}

FoundOption GetCapability(const std::string& name, const BackendId& backend) {
  if (!BackendRegistryInstance().IsBackendRegistered(backend)) return {};
  return GetCapability(name, BackendCapabilities(backend, {{"NonConstWeights", true},
                                                           {"AsyncExecution", true},
                                                           {"ConstantTensorsAsInputs", true},
                                                           {"PreImportIOTensors", true},
                                                           {"ProtectedContentAllocation", false},
                                                           {"ExternallyManagedMemory", false}}));
}

bool IsCapabilitySupported(const BackendId& backend, BackendCapability capability) {
  return HasMatchingCapability({detail::NameAt(capability, {"NonConstWeights", "AsyncExecution"}), true}, backend);
}

}  // namespace armnn
