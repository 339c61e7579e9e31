#pragma once

#include "armnn/Types.hpp"

namespace armnn {
namespace experimental {

/// The memory of one run at a time, from IRuntime::CreateWorkingMemHandle. Make one for each thread.
class IWorkingMemHandle {
 public:
  virtual ~IWorkingMemHandle() = default;

  virtual NetworkId GetNetworkId() = 0;
  /// A run calls it if need be.
  virtual void Allocate() = 0;
  virtual void Free() = 0;
  virtual bool IsAllocated() = 0;
};

}  // namespace experimental

using namespace experimental;

}  // namespace armnn
