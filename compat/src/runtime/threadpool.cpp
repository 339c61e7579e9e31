#include "armnn/Threadpool.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "armnn/utility/Timer.hpp"
#include "basics/text.hpp"

namespace armnn::experimental {

using ulna::compat::fail;
using Handles = std::vector<std::shared_ptr<IWorkingMemHandle>>;

struct Threadpool::State {
  struct Job {
    std::shared_ptr<const Handles> handles;
    InputTensors inputs;
    OutputTensors outputs;
    IAsyncExecutionCallbackPtr callback;
  };

  void run(const Job& job, size_t thread) const {
    const HighResolutionClock start = GetTimeNow();
    Status status = Status::Failure;
    try {
      status = runtime->Execute(*(*job.handles)[thread % job.handles->size()], job.inputs, job.outputs);
    } catch (const std::exception& error) {
      ARMNN_LOG(error) << error.what();
    }
    if (job.callback) job.callback->Notify(status, {start, GetTimeNow()});
  }

  void work(size_t thread) {
    while (true) {
      std::unique_lock lock(mutex);
      has_news.wait(lock, [&] { return is_ending || !jobs.empty(); });
      if (jobs.empty()) return;
      const auto job = jobs.extract(jobs.begin());
      lock.unlock();
      run(job.mapped(), thread);
    }
  }

  IRuntime* runtime = nullptr;
  std::mutex mutex;
  std::condition_variable has_news;
  bool is_ending = false;
  std::map<NetworkId, std::shared_ptr<const Handles>> handles;
  /// By the turn at which each is due. A lower priority is a later turn, so that none waits for ever.
  std::multimap<uint64_t, Job> jobs;
  uint64_t scheduled = 0;
  std::vector<std::thread> threads;
};

Threadpool::Threadpool(size_t numThreads, IRuntime* runtime, Handles handles) : state_(std::make_unique<State>()) {
  if (numThreads == 0 || runtime == nullptr) fail("a Threadpool needs a runtime and at least one thread");
  state_->runtime = runtime;
  LoadMemHandles(std::move(handles));
  try {
    for (size_t i = 0; i < numThreads; ++i) state_->threads.emplace_back([state = state_.get(), i] { state->work(i); });
  } catch (...) {
    TerminateThreadPool();
    throw;
  }
}

Threadpool::~Threadpool() { TerminateThreadPool(); }

void Threadpool::LoadMemHandles(Handles handles) {
  const auto is_of_first = [&](const auto& handle) {
    return handle && handle->GetNetworkId() == handles[0]->GetNetworkId();
  };
  if (handles.empty() || !std::ranges::all_of(handles, is_of_first)) {
    fail<RuntimeException>("a Threadpool takes one or more working-memory handles at a time, all of one network");
  }
  const NetworkId network = handles[0]->GetNetworkId();
  const std::scoped_lock lock(state_->mutex);
  state_->handles[network] = std::make_shared<const Handles>(std::move(handles));
}

void Threadpool::UnloadMemHandles(NetworkId network) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->handles.erase(network) == 0) fail<RuntimeException>("the Threadpool has no handles of network ", network);
}

void Threadpool::Schedule(NetworkId network, const InputTensors& inputs, const OutputTensors& outputs,
                          QosExecPriority priority, IAsyncExecutionCallbackPtr callback) {
  constexpr uint64_t kTurnsPerPriority = 16;
  const uint64_t delay = priority == QosExecPriority::High ? 0 : priority == QosExecPriority::Medium ? 1 : 2;
  const std::scoped_lock lock(state_->mutex);
  const auto handles = state_->handles.find(network);
  if (handles == state_->handles.end()) fail<RuntimeException>("the Threadpool has no handles of network ", network);
  if (state_->is_ending) fail<RuntimeException>("the Threadpool is terminated");
  state_->jobs.emplace(state_->scheduled++ + delay * kTurnsPerPriority,
                       State::Job{handles->second, inputs, outputs, std::move(callback)});
  state_->has_news.notify_one();
}

void Threadpool::TerminateThreadPool() noexcept {
  std::unique_lock lock(state_->mutex);
  state_->is_ending = true;
  std::vector<std::thread> threads = std::exchange(state_->threads, {});
  lock.unlock();
  state_->has_news.notify_all();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace armnn::experimental
