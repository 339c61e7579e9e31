// A Network's runs: one after another, or on a pool of threads.
#include <ctime>
#include <future>

#include "armnn/Threadpool.hpp"
#include "armnn/utility/Timer.hpp"
#include "basics/text.hpp"
#include "network.hpp"

namespace ulna::execute_network {
namespace {

template <class Tensors>
Tensors bound(const Values& values) {
  Tensors tensors;
  for (Value value : values) tensors.emplace_back(value.binding, armnn::Tensor(value.info, value.tensor.data()));
  return tensors;
}

/// The library has logged the cause.
void require_success(armnn::Status status, unsigned run) {
  if (status != armnn::Status::Success) compat::fail("run ", run + 1, " failed");
}

void log_moment(const char* verb) {
  const std::time_t now = std::time(nullptr);
  ARMNN_LOG(info) << "Inferences " << verb << " at: ("
                  << std::chrono::nanoseconds(armnn::GetTimeNow().time_since_epoch()).count() << " ns) "
                  << std::put_time(std::localtime(&now), "%c");
}

struct Outcome final : armnn::experimental::IAsyncExecutionCallback {
  void Notify(armnn::Status result, armnn::InferenceTimingPair times) override {
    status = result;
    milliseconds = std::chrono::duration<double, std::milli>(times.second - times.first).count();
    done.set_value();
  }

  armnn::Status status = armnn::Status::Failure;
  double milliseconds = 0;
  std::promise<void> done;
  std::future<void> end = done.get_future();
};

}  // namespace

void Network::run(const std::vector<Values>& groups, unsigned runs, const Report& report) const {
  log_moment("began");
  flags_.pool_size == 0 ? run_in_turn(groups, runs, report) : run_in_pool(groups, runs, report);
  log_moment("ended");
}

void Network::run_in_turn(const std::vector<Values>& groups, unsigned runs, const Report& report) const {
  const auto results = bound<armnn::OutputTensors>(outputs_);
  for (unsigned run = 0; run < runs; ++run) {
    const auto feeds = bound<armnn::InputTensors>(groups[run % groups.size()]);
    std::vector<unsigned> feed_ids, result_ids;
    if (flags_.imports) {
      feed_ids = runtime_.ImportInputs(id_, feeds, armnn::MemorySource::Malloc);
      result_ids = runtime_.ImportOutputs(id_, results, armnn::MemorySource::Malloc);
    }
    const auto start = armnn::GetTimeNow();
    require_success(runtime_.EnqueueWorkload(id_, feeds, results, feed_ids, result_ids), run);
    const double milliseconds = armnn::GetTimeDuration(start).count();
    report(run, outputs(), milliseconds);
  }
}

/// It goes in waves, which bound the memory, and keep the reports apart from what the pool's threads log.
void Network::run_in_pool(const std::vector<Values>& groups, unsigned runs, const Report& report) const {
  constexpr unsigned kRunsPerThread = 16;
  std::vector<Values> results(std::min(runs, flags_.pool_size * kRunsPerThread));
  for (Values& values : results) {
    for (const Value& output : outputs_) values.push_back(output.blank());
  }
  std::vector<std::shared_ptr<armnn::experimental::IWorkingMemHandle>> handles(flags_.pool_size);
  for (auto& handle : handles) handle = runtime_.CreateWorkingMemHandle(id_);
  armnn::experimental::Threadpool pool(handles.size(), &runtime_, handles);

  double overall = 0;
  for (unsigned first = 0; first < runs; first += results.size()) {
    std::vector<std::shared_ptr<Outcome>> wave(std::min<std::size_t>(results.size(), runs - first));
    const auto start = armnn::GetTimeNow();
    for (unsigned i = 0; i < wave.size(); ++i) {
      wave[i] = std::make_shared<Outcome>();
      pool.Schedule(id_, bound<armnn::InputTensors>(groups[(first + i) % groups.size()]),
                    bound<armnn::OutputTensors>(results[i]), armnn::QosExecPriority::Medium, wave[i]);
    }
    for (const auto& outcome : wave) outcome->end.wait();
    overall += armnn::GetTimeDuration(start).count();
    for (unsigned i = 0; i < wave.size(); ++i) {
      require_success(wave[i]->status, first + i);
      report(first + i, {results[i].begin(), results[i].begin() + shown_}, wave[i]->milliseconds);
    }
  }
  log_milliseconds("Overall Inference time", overall);
}

}  // namespace ulna::execute_network
