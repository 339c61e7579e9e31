// The bytes are edits to entries of the two caches. Whatever they are, the results must stay the same.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <protozero/pbf_writer.hpp>

#include "backends/opencl/driver/disk_cache.hpp"
#include "core/os/file.hpp"
#include "scratch_file.hpp"
#include "ulna/ulna.hpp"

namespace {

using namespace ulna;
namespace fs = std::filesystem;

/// Its weights are just large enough to be kept.
constexpr int kWidth = 96;

/// An ONNX file of y = x w. A model that is built by hand has no cache.
Model dense_model() {
  std::vector<float> weights(std::size_t{kWidth} * kWidth);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i % 13);
  std::string file;
  using Writer = protozero::pbf_writer;
  Writer model(file);
  model.add_int64(1, 8);
  {
    Writer graph(model, 7);
    {
      Writer node(graph, 1);
      for (const char* input : {"x", "w"}) node.add_string(1, input);
      node.add_string(2, "y");
      node.add_string(4, "MatMul");
    }
    {
      Writer w(graph, 5);
      for (int axis = 0; axis < 2; ++axis) w.add_int64(1, kWidth);
      w.add_int64(2, 1);
      w.add_string(8, "w");
      w.add_packed_float(4, weights.begin(), weights.end());
    }
    {
      Writer x(graph, 11);
      x.add_string(1, "x");
      Writer type(x, 2);
      Writer(type, 1).add_int64(1, 1);
    }
    Writer(graph, 12).add_string(1, "y");
  }
  Writer(model, 8).add_int64(2, 17);
  return load(std::as_bytes(std::span(file)));
}

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string result_of(const Model& model, const fs::path& cache) {
  Tensor x(DType::Float32, {16, kWidth});
  std::fill_n(static_cast<float*>(x.data()), x.size(), 1.0F);
  const Tensor y = Runner(compile(model, {.threads = 1, .shapes = {}, .cache = cache})).run({x})[0];
  return {static_cast<const char*>(y.data()), y.byte_size()};
}

/// A folder's only file, as it was first written.
struct Entry {
  explicit Entry(const fs::path& folder) {
    for (const auto& item : fs::recursive_directory_iterator(folder)) {
      if (item.is_regular_file()) path = item.path();
    }
    intact = text_of(os::map_file(path).bytes);
  }

  void damage(std::span<const std::uint8_t> choices) const {
    FuzzedDataProvider edits(choices.data(), choices.size());
    std::string bytes = intact;
    while (edits.remaining_bytes() > 0) {
      const auto at = edits.ConsumeIntegralInRange<std::size_t>(0, edits.ConsumeBool() ? bytes.size() : 64);
      const std::string text = edits.ConsumeRandomLengthString(64);
      const std::size_t replaced = edits.PickValueInArray({text.size(), text.size(), std::size_t{0}, bytes.size()});
      bytes.replace(std::min(at, bytes.size()), replaced, text);
    }
    fuzz::replace_file(path, bytes);
  }

  fs::path path;
  std::string intact;
};

void check_weights(std::span<const std::uint8_t> edits) {
  static const fs::path folder = fuzz::scratch_path("weights");
  static const Model model = dense_model();
  static const std::string wanted = result_of(model, folder);
  static const Entry entry(folder);
  entry.damage(edits);
  if (result_of(model, folder) != wanted || text_of(os::map_file(entry.path).bytes) != entry.intact) std::abort();
}

void check_kernels(std::span<const std::uint8_t> edits) {
  static const fs::path folder = fuzz::scratch_path("kernels");
  static const opencl::DiskCache cache(folder, {});
  static const std::string binary = "what a driver has built";
  static const Entry entry = [] {
    cache.write({}, "bin", std::as_bytes(std::span(binary)));
    return Entry(folder);
  }();
  entry.damage(edits);
  if (const auto found = cache.read({}, "bin"); found && text_of(found->bytes) != binary) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_weights({data, size});
  check_kernels({data, size});
  return 0;
}
