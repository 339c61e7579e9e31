// What stands behind the public Model and Program. An Impl is marked hidden, or it would be exported with its class.
#pragma once

#include <atomic>

#include "core/budget.hpp"
#include "graph/model.hpp"
#include "runtime/backends.hpp"
#include "runtime/schedule.hpp"
#include "ulna/ulna.hpp"

namespace ulna {

struct [[gnu::visibility("hidden")]] Model::Impl {
  /// Starts every message about the model: its path and ": ", or nothing.
  std::string prefix;
  ModelData data;
  double import_ms = 0;
  std::shared_ptr<Budget> budget = std::make_shared<Budget>();

  /// The default for an empty name.
  const Entry& entry(std::string_view name) const;
  std::vector<TensorInfo> describe(const Graph& graph, std::span<const ValueId> values,
                                   std::span<const std::string> names) const;
};

struct [[gnu::visibility("hidden")]] Program::Impl {
  std::string prefix;
  Options options;
  /// What it took to get here, in order: a literal, and milliseconds.
  std::vector<std::pair<std::string_view, double>> phases;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Variable> variables;
  /// The Model's.
  std::shared_ptr<Budget> budget;
  /// The reference backend alone keeps subnormals.
  bool flushes_subnormals = true;
  Backends backends;
  ScheduleContext context;
  Schedule schedule;
  /// These two synchronise their own use.
  mutable WeightStore weights;
  std::unique_ptr<ThreadPool> pool;
  mutable std::atomic<bool> has_warned_of_cache{false};

  std::string cache_problem() const;
};

/// The settings of a thread while it compiles or runs a Program.
class ProgramCall {
 public:
  explicit ProgramCall(const Program::Impl& program) : allocator_(program.options.allocator), limits_(program.budget) {}

 private:
  UseAllocator allocator_;
  EnforceLimits limits_;
};

/// What compiling throws if nodes cannot run. Its message has only the first few.
class Obstacles : public Error {
 public:
  Obstacles(const std::string& message, std::vector<std::string> all)
      : Error(message), all_(std::make_shared<const std::vector<std::string>>(std::move(all))) {}
  const std::vector<std::string>& all() const { return *all_; }

 private:
  std::shared_ptr<const std::vector<std::string>> all_;
};

/// As one message.
std::string list_obstacles(const std::vector<std::string>& obstacles, std::size_t most);

/// Makes the tensors of these names the outputs of `graph`, which is a copy of the entry's.
void choose_outputs(Graph& graph, const Entry& entry, const std::vector<std::string>& names);

/// After a copy the file may change, though its external data is mapped all the same.
enum class FileUse : std::uint8_t { Map, Copy };
Model load(const std::filesystem::path& path, const LoadOptions& options, FileUse use);

/// As the public one, on the backends that `make` gives. It logs nothing.
Program compile(const Model& model, const Options& options, FunctionRef<Backends()> make);

}  // namespace ulna
