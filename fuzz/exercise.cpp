#include "exercise.hpp"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "chance.hpp"
#include "ulna/inspect.hpp"
#include "ulna/ulna.hpp"

namespace ulna::fuzz {
namespace {

/// So low that a file which takes long, or takes much memory, has found a way round them.
constexpr Limits kLimits = {
    .tensor_bytes = 1 << 20, .memory_bytes = 32 << 20, .nodes = 2000, .loop_trips = 100, .seconds = 0.2};
/// A device builds its kernels within a run.
constexpr double kSecondsOnDevice = 60;

std::string_view fast_backend() {
  const char* asked = std::getenv("ULNA_FUZZ_BACKEND");
  return asked != nullptr ? asked : "cpu";
}

/// A seed names a dynamic dimension after a size that works.
std::int64_t size_for(const Dimension& dimension, Chance& chance) {
  std::int64_t size = dimension.size;
  if (size < 0) std::from_chars(dimension.name.data(), dimension.name.data() + dimension.name.size(), size);
  return size < 0 || (dimension.dynamic && chance.one_in(16)) ? chance.below(6) : size;
}

template <class T>
void fill(Tensor& tensor, const auto& draw) {
  auto* elements = static_cast<T*>(tensor.data());
  for (std::int64_t i = 0; i < tensor.size(); ++i) elements[i] = static_cast<T>(draw());
}

/// Wide integers are indices and sizes, so they are small unless they are meant to be wild.
Tensor input_for(const TensorInfo& info, Chance& chance) {
  std::vector<std::int64_t> shape;
  double elements = 1;
  for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>(chance.below(5))))
    elements *= static_cast<double>(shape.emplace_back(size_for(dimension, chance)));
  if (elements > static_cast<double>(kLimits.tensor_bytes) / 8) throw Error("the input would be too large");
  Tensor tensor(info.dtype, shape);
  const bool is_wild = chance.one_in(4);
  const std::int64_t least = chance.below(2);
  const auto whole = [&] { return is_wild && chance.one_in(2) ? chance.wild_integer() : least + chance.below(2); };
  const auto real = [&] { return is_wild && chance.one_in(2) ? chance.wild_real() : chance.fraction() * 4 - 1; };
  switch (info.dtype) {
    case DType::Float32: fill<float>(tensor, real); break;
    case DType::Float64: fill<double>(tensor, real); break;
    case DType::Int32:
    case DType::UInt32: fill<std::int32_t>(tensor, whole); break;
    case DType::Int64:
    case DType::UInt64: fill<std::int64_t>(tensor, whole); break;
    default:
      for (std::size_t i = 0; i < tensor.byte_size(); ++i)
        static_cast<std::uint8_t*>(tensor.data())[i] = chance.below(info.dtype == DType::Bool ? 2 : 256);
  }
  return tensor;
}

void compile_and_run(const Model& model, const Options& options, Chance chance) try {
  const Program program = compile(model, options);
  Runner runner(program);
  // The second run meets the state, the plans or the failure that the first has left.
  for (int run = 0; run < 2; ++run) {
    try {
      std::vector<Tensor> inputs;
      for (const TensorInfo& info : program.inputs()) inputs.push_back(input_for(info, chance));
      runner.run(inputs);
    } catch (const Error&) {
      continue;
    }
  }
} catch (const Error&) {
  return;
}

}  // namespace

void exercise(std::span<const std::uint8_t> file) try {
  set_log_level(LogLevel::Off);
  Chance chance(std::hash<std::string_view>()({reinterpret_cast<const char*>(file.data()), file.size()}));
  Limits limits = kLimits;
  if (fast_backend() != "cpu") limits.seconds = kSecondsOnDevice;
  const Model model = load(std::as_bytes(file), {}, {.limits = limits});

  // Each is a cap, so a processor that lacks a set takes the one below.
  setenv("ULNA_ISA", chance.pick({"", "", "", "portable", "avx2", "avx512", "avx512vnni"}), 1);
  const Options fast = {
      .backends = {std::string(fast_backend())},
      .threads = chance.one_in(16) ? 3 : 1,
      .entry = chance.pick(model.entries()),
      .optimize = !chance.one_in(8),
      .precision = chance.one_in(4) ? chance.pick({Precision::Float16, Precision::BFloat16}) : Precision::Float32};
  compile_and_run(model, fast, chance);
  if (chance.one_in(2))
    compile_and_run(model, {.backends = {"ref"}, .threads = 1, .entry = fast.entry, .optimize = false}, chance);
  if (chance.one_in(8)) inspect(model, fast);
  // This plans every launch, but builds no kernel, which would take a second.
  if (chance.one_in(4)) {
    inspect(model, {.backends = {"opencl"},
                    .threads = 1,
                    .entry = fast.entry,
                    .precision = fast.precision,
                    .opencl = {.profile = chance.pick({opencl::Profile::Desktop, opencl::Profile::Mobile})}});
  }
} catch (const Error&) {
  return;
}

}  // namespace ulna::fuzz
