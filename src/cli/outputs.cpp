#include "cli/outputs.hpp"

#include <cmath>
#include <random>

#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

namespace fs = std::filesystem;

constexpr Index kShownValues = 8;

std::string describe_value(const Tensor& tensor, Index i) {
  if (is_float(tensor.dtype())) return fmt::format("{:.6g}", load_real(tensor.dtype(), tensor.data(), i));
  const Index value = load_int(tensor.dtype(), tensor.data(), i);
  return tensor.dtype() == DType::UInt64 ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
}

std::string describe_range(const Tensor& tensor) {
  const auto value = [&](Index i) { return load_real(tensor.dtype(), tensor.data(), i); };
  Index lowest = 0;
  Index highest = 0;
  Index numbers = 0;
  double sum = 0;
  for (Index i = 0; i < tensor.size(); ++i) {
    const double x = value(i);
    if (std::isnan(x)) continue;
    if (numbers == 0 || x < value(lowest)) lowest = i;
    if (numbers == 0 || x > value(highest)) highest = i;
    sum += x;
    ++numbers;
  }
  if (numbers == 0) return "all NaN";
  return fmt::format("min {}, max {} at {}, mean {:.6g}{}", describe_value(tensor, lowest),
                     describe_value(tensor, highest), highest, sum / static_cast<double>(numbers),
                     numbers == tensor.size() ? "" : fmt::format(", {} NaN", tensor.size() - numbers));
}

std::string file_name(std::size_t index) { return fmt::format("output_{}.npy", index); }

/// Removes what it holds, newest first, unless it is told to keep it.
class Rollback {
 public:
  Rollback() = default;
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;
  ~Rollback() {
    std::error_code ignored;
    for (auto path = paths_.rbegin(); path != paths_.rend(); ++path) fs::remove(*path, ignored);
  }

  void add(const fs::path& path) { paths_.push_back(path); }
  void keep() { paths_.clear(); }

 private:
  std::vector<fs::path> paths_;
};

void make_folder(const fs::path& folder, Rollback& rollback) {
  fs::path partial;
  for (const fs::path& part : folder) {
    partial /= part;
    if (fs::is_directory(partial)) continue;
    require(!fs::exists(partial), "{} is not a folder. Give -o a folder, or a new name", printable(partial.string()));
    if (fs::create_directory(partial)) rollback.add(partial);
  }
}

/// The files that an earlier run wrote for outputs from `first` on.
std::vector<fs::path> stale_files(const fs::path& folder, std::size_t first) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("output_")) continue;
    const std::size_t index = std::strtoull(name.c_str() + std::strlen("output_"), nullptr, 10);
    if (name != file_name(index)) continue;
    require(!entry.is_directory(), "{} is a folder. Give -o another place", printable(entry.path().string()));
    if (index >= first) files.push_back(entry.path());
  }
  return files;
}

}  // namespace

std::string summarize_outputs(const std::vector<Tensor>& outputs, const std::vector<TensorInfo>& infos) {
  std::string text;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    text += fmt::format("output {} {}: {} {}", i, quote(infos[i].name), output.dtype(), Shape(output.shape()));
    if (!infos[i].scales.empty()) text += ", as stored with " + describe_quantization(infos[i]);
    if (output.size() > 0) text += "\n ";
    for (Index k = 0; k < std::min(output.size(), kShownValues); ++k) text += ' ' + describe_value(output, k);
    if (output.size() > kShownValues) text += " ...\n  " + describe_range(output);
    text += '\n';
  }
  return text;
}

void write_outputs(const fs::path& folder, const std::vector<Tensor>& outputs, Notes& notes) try {
  Rollback rollback;
  make_folder(folder, rollback);
  const std::vector<fs::path> stale = stale_files(folder, outputs.size());

  // An earlier run's files stay as they are until all the new ones are whole.
  const auto tag = std::random_device()();
  const auto draft = [&](std::size_t i) { return folder / fmt::format(".{}.{:x}", file_name(i), tag); };
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Tensor output = outputs[i];
    if (output.dtype() == DType::BFloat16) {
      notes.add(file_name(i) + " holds float32, since NumPy has no bfloat16");
      output =
          tensor_of_reals(DType::Float32, output.shape(), to_reals({output.dtype(), output.shape()}, output.data()));
    }
    rollback.add(draft(i));
    write_npy(draft(i), output);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    fs::rename(draft(i), folder / file_name(i));
    rollback.add(folder / file_name(i));
  }
  for (const fs::path& file : stale) fs::remove(file);
  rollback.keep();
} catch (const fs::filesystem_error& error) {
  fail("cannot write the outputs into {}: {}", quote(folder.string()), error.code().message());
}

}  // namespace ulna::cli
