#include "cli/outputs.hpp"

#include <cmath>
#include <random>
#include <set>

#include "core/os/file.hpp"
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

std::string first_values(const Tensor& tensor) {
  std::string text;
  for (Index i = 0; i < std::min(tensor.size(), kShownValues); ++i) text += ' ' + describe_value(tensor, i);
  return text;
}

std::string file_name(std::size_t index, std::string_view format) { return fmt::format("output_{}.{}", index, format); }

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

std::set<std::string> files_of_an_earlier_run(const fs::path& folder, bool with_pictures) {
  std::set<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("output_")) continue;
    const std::size_t index = std::strtoull(name.c_str() + std::strlen("output_"), nullptr, 10);
    if (name != file_name(index, "npy") && !(with_pictures && name == file_name(index, "png"))) continue;
    require(!entry.is_directory(), "{} is a folder. Give -o another place", printable(entry.path().string()));
    files.insert(name);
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
    if (output.size() > 0) text += "\n " + first_values(output);
    if (output.size() > kShownValues) text += " ...\n  " + describe_range(output);
    text += '\n';
  }
  return text;
}

std::string summarize_in_a_line(const Tensor& output) {
  if (output.size() == 0) return "empty";
  return output.size() > kShownValues ? describe_range(output) : first_values(output).substr(1);
}

void write_outputs(const fs::path& folder, const std::vector<Tensor>& outputs,
                   const std::vector<std::optional<Picture>>& pictures, Notes& notes) try {
  Rollback rollback;
  make_folder(folder, rollback);
  std::set<std::string> stale = files_of_an_earlier_run(folder, !pictures.empty());

  // An earlier run's files stay as they are until all the new ones are whole.
  const auto tag = std::random_device()();
  std::map<std::string, fs::path> drafts;
  const auto draft = [&](const std::string& name) {
    rollback.add(drafts[name] = folder / fmt::format(".{}.{:x}", name, tag));
    return drafts[name];
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Tensor output = outputs[i];
    if (output.dtype() == DType::BFloat16) {
      notes.add(file_name(i, "npy") + " holds float32, since NumPy has no bfloat16");
      output =
          tensor_of_reals(DType::Float32, output.shape(), to_reals({output.dtype(), output.shape()}, output.data()));
    }
    write_npy(draft(file_name(i, "npy")), output);
    if (i < pictures.size() && pictures[i]) os::write_file(draft(file_name(i, "png")), {encode_png(*pictures[i])});
  }
  for (const auto& [name, path] : drafts) {
    fs::rename(path, folder / name);
    rollback.add(folder / name);
    stale.erase(name);
  }
  for (const std::string& name : stale) fs::remove(folder / name);
  rollback.keep();
} catch (const fs::filesystem_error& error) {
  fail("cannot write the outputs into {}: {}", quote(folder.string()), error.code().message());
}

}  // namespace ulna::cli
