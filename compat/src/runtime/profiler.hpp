#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "armnn/IProfiler.hpp"
#include "network/graph.hpp"
#include "ulna/profile.hpp"

namespace ulna::compat {

/// On a steady clock.
double microseconds_now();

/// Something that took time, once in each run.
struct Event {
  /// Its key in the JSON, and its name in the table if that is another.
  std::string key;
  std::string title = key;
  /// For a step.
  StepTime step = {};
  /// In microseconds, with zeros for a run that lacked it.
  std::vector<double> starts = {}, durations = {};
  std::vector<Event> children = {};
};

class Profiler final : public armnn::IProfiler {
 public:
  struct LayerDetails {
    LayerGuid guid;
    const char* type;
    std::vector<armnn::TensorInfo> inputs = {}, outputs = {};
    std::vector<std::pair<std::string, std::string>> fields = {};
  };

  /// When a run's inputs were taken up, its outputs, and when the Runner began and ended.
  struct Moments {
    double inputs = 0, outputs = 0, start = 0, end = 0;
  };

  void EnableProfiling(bool enabled) override { is_enabled_ = enabled; }
  bool IsProfilingEnabled() override { return is_enabled_; }
  void EnableNetworkDetailsToStdOut(armnn::ProfilingDetailsMethod method) override { details_ = method; }
  void Print(std::ostream& out) const override;
  void AnalyzeEventsAndWriteResults(std::ostream& out) const override;

  /// `name` is the one that its steps have.
  void describe(const std::string& name, const Layer& layer);
  /// Something that happens once, from `start` until now.
  void record_phase(const char* key, const char* title, double start);
  void record_run(const Moments& moments, const std::vector<StepTime>& steps);

 private:
  /// Null for a step of a parsed network.
  const LayerDetails* layer_of(const Event& event) const;
  /// `number` counts the events that are written.
  std::string json_of(const Event& event, int depth, int& number) const;
  std::string details_json(int& number) const;

  std::atomic<bool> is_enabled_ = false;
  std::atomic<armnn::ProfilingDetailsMethod> details_ = armnn::ProfilingDetailsMethod::Undefined;
  mutable std::mutex mutex_;
  std::map<std::string, LayerDetails> layers_;
  std::vector<Event> phases_;
  Event inference_{.key = "inference_measurements",
                   .title = "EnqueueWorkload",
                   .children = {{"PrepareInputs"}, {"PrepareOutputs"}, {"Execute"}}};
  /// By a step's name and kernel, and how often the run had met those, its place among Execute's children.
  std::map<std::tuple<std::string, std::string, int>, std::size_t> places_;
};

}  // namespace ulna::compat
