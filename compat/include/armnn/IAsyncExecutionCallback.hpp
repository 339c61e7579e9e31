#pragma once

#include <memory>

#include "armnn/Types.hpp"

namespace armnn {
namespace experimental {

class IAsyncExecutionCallback {
 public:
  virtual ~IAsyncExecutionCallback() = default;

  /// Called on one of the pool's threads, with the run's start and end.
  virtual void Notify(Status status, InferenceTimingPair times) = 0;
};

using IAsyncExecutionCallbackPtr = std::shared_ptr<IAsyncExecutionCallback>;

}  // namespace experimental
}  // namespace armnn
