#pragma once

#include <string>

#include "armnn/BackendId.hpp"
#include "armnn/MemorySources.hpp"
#include "armnn/Optional.hpp"
#include "armnn/Types.hpp"

namespace armnn {

/// The backends that can run here. It is fixed: none can be added.
class BackendRegistry {
 public:
  bool IsBackendRegistered(const BackendId& id) const;
  BackendIdSet GetBackendIds() const;
  /// As "CpuAcc, CpuRef".
  std::string GetBackendIdsAsString() const;
  size_t Size() const { return GetBackendIds().size(); }
};

BackendRegistry& BackendRegistryInstance();

}  // namespace armnn
