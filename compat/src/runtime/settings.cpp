#include "runtime/settings.hpp"

#include <algorithm>
#include <mutex>

#include "armnn/BackendRegistry.hpp"
#include "basics/text.hpp"
#include "runtime/backends.hpp"
#include "runtime/tuning.hpp"

namespace ulna::compat {
namespace {

using armnn::Compute;
using Var = armnn::BackendOptions::Var;

constexpr int kMostThreads = 64;
constexpr int kMostTuningLevel = 3;

/// An option that Ulna knows, and the variable that takes its value.
struct Known {
  const char* backend;
  const char* name;
  std::optional<bool>* flag = nullptr;
  std::string* text = nullptr;
  int* number = nullptr;
  int most = 0;
};

/// What was expected, or empty if the value was taken.
std::string take(const Known& known, const Var& value) {
  if (known.flag != nullptr) return value.IsBool() ? (*known.flag = value.AsBool(), "") : "a bool";
  if (known.text != nullptr) return value.IsString() ? (*known.text = value.AsString(), "") : "a string";
  const std::int64_t number = value.IsInt()           ? value.AsInt()
                              : value.IsUnsignedInt() ? std::int64_t{value.AsUnsignedInt()}
                                                      : -1;
  if (number < 0 || number > known.most) return concat("a whole number from 0 to ", known.most);
  *known.number = static_cast<int>(number);
  return "";
}

void read_options(const std::vector<armnn::BackendOptions>& groups, std::initializer_list<Known> table,
                  const Warn& warn) {
  for (const armnn::BackendOptions& group : groups) {
    for (std::size_t i = 0; i < group.GetOptionCount(); ++i) {
      const std::string name = group.GetOption(i).GetName();
      const Var value = group.GetOption(i).GetValue();
      const auto* known = std::ranges::find_if(
          table, [&](const Known& k) { return group.GetBackendId() == k.backend && name == k.name; });
      std::string problem;
      if (known != table.end()) {
        if (const std::string expected = take(*known, value); !expected.empty()) problem = "it must be " + expected;
      } else if (value != Var("") && value != Var(false)) {
        // Applications pass those two for options that they do not use.
        problem = "Ulna has no such option here";
      }
      if (problem.empty()) continue;
      warn(concat("the option ", quote(name), " = ", quote(value.ToString()), " of ", quote(group.GetBackendId().Get()),
                  " has no effect: ", problem));
    }
  }
}

class CallersMemory final : public std::pmr::memory_resource {
 public:
  explicit CallersMemory(std::shared_ptr<armnn::ICustomAllocator> allocator) : allocator_(std::move(allocator)) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::scoped_lock lock(mutex_);
    void* memory = allocator_->allocate(bytes, alignment);
    if (memory == nullptr) throw std::bad_alloc();
    if (reinterpret_cast<std::uintptr_t>(memory) % alignment == 0) return memory;
    allocator_->free(memory);
    fail<Error>("the custom allocator gave memory that is not aligned to ", alignment, " bytes, as it was asked");
  }

  void do_deallocate(void* memory, std::size_t, std::size_t) override {
    const std::scoped_lock lock(mutex_);
    allocator_->free(memory);
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::shared_ptr<armnn::ICustomAllocator> allocator_;
  std::mutex mutex_;
};

bool uses_gpu(const Options& options) { return std::ranges::count(options.backends, "opencl") > 0; }

std::vector<std::string> backends_of(const std::vector<armnn::BackendId>& ids, const Warn& warn) {
  std::vector<std::string> backends;
  for (const armnn::BackendId& id : ids) {
    if (const std::string obstacle = obstacle_of(id); !obstacle.empty()) {
      warn(obstacle + ". It is left out of the list");
    } else if (std::ranges::count(backends, names_of(id)->ours) == 0) {
      backends.emplace_back(names_of(id)->ours);
    }
  }
  if (backends.empty()) fail("none of the backends ", printable(concat(ids)), " is available. Add CpuAcc to the list");
  return backends;
}

}  // namespace

RuntimeSettings::RuntimeSettings(const armnn::IRuntime::CreationOptions& options)
    : tuned_parameters(options.m_GpuAccTunedParameters) {
  if (options.m_ProtectedMode) fail("Ulna cannot run in protected memory. Leave m_ProtectedMode false");
  const Warn warn = [](const std::string& message) { ARMNN_LOG(warning) << message; };
  const auto& external = options.m_ProfilingOptions;
  if (!options.m_DynamicBackendsPath.empty()) warn("m_DynamicBackendsPath has no effect: Ulna's backends are built in");
  if (!options.m_MemoryOptimizerStrategyMap.empty())
    warn("m_MemoryOptimizerStrategyMap has no effect: Ulna plans memory itself");
  if (external.m_EnableProfiling || external.m_TimelineEnabled) {
    warn("m_ProfilingOptions has no effect: Ulna does not speak to external profilers. Use IRuntime::GetProfiler");
  }

  std::shared_ptr<armnn::ICustomAllocator> chosen;
  for (const auto& [backend, given] : options.m_CustomAllocatorMap) {
    if (!given) fail("the custom allocator for ", quote(backend.Get()), " is a null pointer");
    const bool is_for_host = backend == Compute::CpuAcc || backend == Compute::CpuRef;
    if (!chosen && is_for_host && given->GetMemorySourceType() == armnn::MemorySource::Malloc) chosen = given;
    if (given == chosen && is_for_host) continue;
    warn(concat("the custom allocator for ", quote(backend.Get()),
                " is not used: Ulna takes one allocator of MemorySource::Malloc, for CpuAcc and CpuRef"));
  }
  if (chosen) allocator = std::make_shared<CallersMemory>(chosen);

  int level = 0;
  // The profiler always has the times of a device's kernels, so this and m_EnableGpuProfiling hold in any case.
  std::optional<bool> times_kernels;
  read_options(options.m_BackendOptions,
               {{.backend = "GpuAcc", .name = "TuningLevel", .number = &level, .most = kMostTuningLevel},
                {.backend = "GpuAcc", .name = "TuningFile", .text = &tuning_file},
                {.backend = "GpuAcc", .name = "KernelProfilingEnabled", .flag = &times_kernels}},
               warn);
  tunes = level > 0;
}

void RuntimeSettings::apply(Options& options) const {
  options.allocator = allocator;
  if (!uses_gpu(options)) return;
  options.opencl.tune = tunes;
  // A Program has one cache, and the tuning in it is dearer than the kernels.
  std::filesystem::path folder = cache_beside(tuning_file, tunes);
  if (auto* parameters = dynamic_cast<TunedParameters*>(tuned_parameters.get())) {
    options.opencl.tune |= parameters->tunes();
    if (folder.empty()) folder = parameters->folder();
  }
  if (!folder.empty()) options.cache = folder;
}

const armnn::BackendIdSet& DeviceSpec::GetSupportedBackends() const {
  static const armnn::BackendIdSet ids = armnn::BackendRegistryInstance().GetBackendIds();
  return ids;
}

ModelSettings::ModelSettings(const std::vector<armnn::BackendId>& backends,
                             const armnn::OptimizerOptionsOpaque& optimizer, const armnn::NetworkOptions& network,
                             const Warn& warn) {
  options.backends = backends_of(backends, warn);
  if (optimizer.GetReduceFp32ToFp16() && optimizer.GetReduceFp32ToBf16()) {
    fail("floats cannot be reduced to both Float16 and BFloat16. Choose one");
  }
  if (optimizer.GetReduceFp32ToFp16()) options.precision = Precision::Float16;
  if (optimizer.GetReduceFp32ToBf16()) options.precision = Precision::BFloat16;

  armnn::ModelOptions groups = optimizer.GetModelOptions();
  groups.insert(groups.begin(), network.begin(), network.end());
  // The reader of .armnn files overlooks axes of size 1 in any case.
  std::optional<bool> expands;
  std::optional<bool> infers, cpu_fast_math, gpu_fast_math, saves_cache;
  std::string cache_file;
  read_options(groups,
               {{.backend = "ShapeInferenceMethod", .name = "InferAndValidate", .flag = &infers},
                {.backend = "AllowExpandedDims", .name = "AllowExpandedDims", .flag = &expands},
                {.backend = "CpuAcc", .name = "FastMathEnabled", .flag = &cpu_fast_math},
                {.backend = "CpuAcc", .name = "NumberOfThreads", .number = &options.threads, .most = kMostThreads},
                {.backend = "GpuAcc", .name = "FastMathEnabled", .flag = &gpu_fast_math},
                {.backend = "GpuAcc", .name = "SaveCachedNetwork", .flag = &saves_cache},
                {.backend = "GpuAcc", .name = "CachedNetworkFilePath", .text = &cache_file}},
               warn);
  infers_shapes =
      infers.value_or(false) || optimizer.GetShapeInferenceMethod() == armnn::ShapeInferenceMethod::InferAndValidate;
  options.winograd = (options.backends[0] == "opencl" ? gpu_fast_math : cpu_fast_math).value_or(options.winograd);
  if (!uses_gpu(options)) return;
  if (saves_cache.value_or(false) && cache_file.empty())
    warn("SaveCachedNetwork has no effect without CachedNetworkFilePath");
  options.cache = cache_beside(cache_file, saves_cache.value_or(false));
}

}  // namespace ulna::compat
