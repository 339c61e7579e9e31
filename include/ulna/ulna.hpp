// Ulna's C++ API:
//
//   const ulna::Program program = ulna::compile(ulna::load("model.onnx"));
//   ulna::Runner runner{program};
//   const std::vector<ulna::Tensor> outputs = runner.run({ulna::read_npy("x.npy")});
//
// Every function reports failure by throwing ulna::Error. The other headers build, walk and diagnose models.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ulna/custom.hpp"
#include "ulna/error.hpp"
#include "ulna/limits.hpp"
#include "ulna/log.hpp"
#include "ulna/opencl_options.hpp"
#include "ulna/precision.hpp"
#include "ulna/tensor.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna {

/// Such as "0.1.0".
ULNA_API std::string_view version();

ULNA_API Tensor read_npy(const std::filesystem::path& path);

/// The file appears whole or not at all.
ULNA_API void write_npy(const std::filesystem::path& path, const Tensor& tensor);

/// A model file, read and checked. Immutable; copies share it.
class ULNA_API Model {
 public:
  struct Impl;
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  /// "tflite", "onnx" or "armnn". Empty for a model that was built by hand.
  std::string_view format() const;
  /// The graphs that can be called, such as TFLite's signatures. The first is the default.
  std::vector<std::string> entries() const;
  std::vector<TensorInfo> inputs(std::string_view entry = {}) const;
  std::vector<TensorInfo> outputs(std::string_view entry = {}) const;
  /// The file's own key-value pairs. A value may be binary.
  const std::map<std::string, std::string>& metadata() const;

  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

struct LoadOptions {
  CustomOperators operators = {};
  Limits limits = {};
};

/// Reads a .tflite, .onnx or .armnn file, told apart by content. The file is mapped, and must not change while a
/// Model, Program or Runner made from it lives.
ULNA_API Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// Reads a model from memory. The bytes are copied, unless `owner` keeps them alive and unchanged.
ULNA_API Model load(std::span<const std::byte> bytes, std::shared_ptr<const void> owner = {},
                    const LoadOptions& options = {});

struct Options {
  /// Backends in order of preference; `devices` lists them.
  std::vector<std::string> backends = {"cpu"};
  /// Whether a node that no listed backend runs may go to "cpu", and then to "ref".
  bool fallback = true;
  /// 0 means one for each of `cpus`, or else for each CPU that the process may use, little cores aside.
  int threads = 0;
  /// Fixes the shapes of inputs, by name, also where the file declares other sizes.
  std::map<std::string, std::vector<std::int64_t>> shapes = {};
  /// One of Model::entries. Empty means the default.
  std::string entry = {};
  /// Names of any tensors in the file, to be returned in place of the model's outputs.
  std::vector<std::string> outputs = {};
  /// False runs the graph as imported, without rewrites.
  bool optimize = true;
  /// Where random operators start, in every new or reset Runner.
  std::uint64_t seed = 0;
  /// A folder that keeps packed weights, OpenCL binaries and tuning for the next time. It is safe to share and to
  /// delete, but whoever can write to it can change results. Empty means none.
  std::filesystem::path cache = {};
  /// The CPUs to run on, as the system numbers them. A calling thread keeps to them during a run, and then gets its own
  /// affinity back.
  std::vector<int> cpus = {};
  /// A narrower type is faster and less exact. Hardware that lacks it uses Float32, or refuses without `fallback`.
  Precision precision = Precision::Float32;
  /// False gives up Winograd's faster 3x3 convolutions, whose weights take up to four times the memory.
  bool winograd = true;
  /// For the backend "opencl".
  opencl::Options opencl = {};
  /// Gives the host's memory for packed weights, arenas, state and outputs, in place of `operator new`. Runners call it
  /// from their own threads. Whatever it gave keeps it alive.
  std::shared_ptr<std::pmr::memory_resource> allocator = {};
};

/// A node of a compiled graph, and where it runs.
struct NodeInfo {
  /// The name in the file of the first node that it stands for.
  std::string name;
  std::string op;
  std::string backend;
  /// Why the preferred backend did not take it. Empty unless it is a fallback.
  std::string fallback_reason = {};
};

/// A model made ready to run: kernels, packed weights and memory plans. Any number of threads may share one.
class ULNA_API Program {
 public:
  struct Impl;
  explicit Program(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  /// The nodes that backends run. Views, copies, shape arithmetic and control flow are the runtime's, and not listed.
  std::vector<NodeInfo> nodes() const;
  int threads() const;
  /// Why Options::cache could not be written to, or empty. That happens in the first run of each shape.
  std::string cache_problem() const;
  /// What the preferred backend made of Options::precision.
  Precision precision() const;
  /// The name of the OpenCL device that it uses. Empty if none.
  std::string device() const;
  /// Why listed backends are left out, such as "opencl: no platform is installed". Empty if none is.
  std::string missing_backends() const;

  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

ULNA_API Program compile(const Model& model, const Options& options = {});

/// The memory of a run, and a stateful model's state. One caller at a time; make one for each thread.
class ULNA_API Runner {
 public:
  struct Impl;
  explicit Runner(const Program& program);
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner&& other) noexcept;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Inputs and outputs are in the model's order. The caller owns the results.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) { return run(std::vector<Tensor>(inputs)); }
  std::map<std::string, Tensor> run(const std::map<std::string, Tensor>& inputs);

  /// Writes into `outputs`; an element of another type or shape than its result is replaced by a new tensor.
  /// Repeating a call with the same shapes allocates nothing, unless a size depends on data or a node runs on "ref".
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  /// Later runs ask `is_cancelled` between their steps, on the calling thread, and throw Cancelled once it says yes.
  /// A run that is cancelled or fails leaves the state as it was, and any contents in its outputs.
  void cancel_when(std::function<bool()> is_cancelled);

  /// Puts a stateful model back in its initial state.
  void reset();

  /// The size of the largest arena that a run has needed so far, kernels' scratch memory aside.
  std::size_t arena_bytes() const;

  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

/// A backend, and what it would run on.
struct Device {
  std::string backend;
  bool available = false;
  /// The hardware's name, or why the backend is not available.
  std::string description = {};
  /// For "cpu", the instruction set in use, such as "avx2".
  std::string isa = {};
  /// For "opencl", what selects it as opencl::Options::device, such as "0.1".
  std::string id = {};
};

/// "opencl" has an entry for each of its devices, the default first.
ULNA_API std::vector<Device> devices();

}  // namespace ulna
