#pragma once

#include <memory>
#include <vector>

#include "armnn/IAsyncExecutionCallback.hpp"
#include "armnn/IRuntime.hpp"

namespace armnn {
namespace experimental {

/// Threads that call IRuntime::Execute, the more urgent runs first. The runtime must outlive it.
class Threadpool {
 public:
  Threadpool(size_t numThreads, IRuntime* runtime, std::vector<std::shared_ptr<IWorkingMemHandle>> handles);
  ~Threadpool();

  /// The handles are of one network. With fewer of them than threads, runs wait for each other.
  void LoadMemHandles(std::vector<std::shared_ptr<IWorkingMemHandle>> handles);
  void UnloadMemHandles(NetworkId network);

  /// The tensors' memory must last until the callback is notified.
  void Schedule(NetworkId network, const InputTensors& inputs, const OutputTensors& outputs, QosExecPriority priority,
                std::shared_ptr<IAsyncExecutionCallback> callback);

  /// Finishes what is scheduled, and ends the threads.
  void TerminateThreadPool() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace experimental
}  // namespace armnn
