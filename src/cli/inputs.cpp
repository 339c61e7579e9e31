#include "cli/inputs.hpp"

#include <algorithm>

#include "cli/fit.hpp"
#include "cli/picture.hpp"
#include "core/error.hpp"
#include "core/os/file.hpp"
#include "formats/npy.hpp"

namespace ulna::cli {
namespace {

bool exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

/// The input that `-i NAME=FILE` names, or nothing for a plain FILE. Both a name and a path may hold "=", so the
/// reading under which the file exists wins.
std::optional<std::size_t> named_input(const std::string& word, const std::vector<TensorInfo>& inputs) {
  std::optional<std::size_t> named;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!word.starts_with(inputs[i].name + '=')) continue;
    if (exists(word.substr(inputs[i].name.size() + 1))) return i;
    named = i;
  }
  if (exists(word)) return std::nullopt;
  require(named || word.find('=') == std::string::npos,
          "-i {}: there is no such file, and it starts with no input's name. The inputs are {}", quote(word),
          list_names(inputs));
  return named;
}

/// The file for each input. Unnamed files fill, in order, the inputs that no file names.
std::vector<std::optional<std::string>> assign_files(const std::vector<std::string>& words,
                                                     const std::vector<TensorInfo>& inputs) {
  require(words.size() <= inputs.size(), "-i was given {}, but the model has {}: {}", counted(words.size(), "time"),
          counted(inputs.size(), "input"), list_names(inputs));
  std::vector<std::optional<std::string>> files(inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    if (const auto i = named_input(word, inputs)) {
      require(!files[*i], "input {} is given twice", quote(inputs[*i].name));
      files[*i] = word.substr(inputs[*i].name.size() + 1);
    } else {
      unnamed.push_back(word);
    }
  }
  for (const std::string& word : unnamed) *std::ranges::find_if(files, [](const auto& file) { return !file; }) = word;
  return files;
}

FittedInput read_input(const std::string& path, const TensorInfo& input, const Arguments& arguments,
                       const Model& model) {
  const SharedBytes file = os::map_file(path);
  require(!file.bytes.empty(), "the file is empty");
  if (is_picture(file.bytes)) return fit_picture(file.bytes, input, arguments.normalization, model.format() != "onnx");
  require(is_npy(file.bytes), "this is not a .npy, JPEG or PNG file");
  FittedInput fitted = fit_array(parse_npy(file.bytes), input);
  if (arguments.normalization != Normalization{} && arguments.inputs.size() == 1) {
    fitted.note += fitted.note.empty() ? "" : "; ";
    fitted.note += "--mean and --std are for pictures, and were not used";
  }
  return fitted;
}

}  // namespace

std::vector<Tensor> read_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes) {
  const std::vector<TensorInfo>& inputs = program.inputs();
  const auto files = assign_files(arguments.inputs, inputs);
  std::vector<Tensor> tensors(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!files[i]) continue;
    const std::string subject = fmt::format("{}, for input {}", printable(*files[i]), quote(inputs[i].name));
    try {
      const FittedInput fitted = read_input(*files[i], inputs[i], arguments, model);
      if (!fitted.note.empty()) notes.add(subject + ": " + fitted.note);
      tensors[i] = fitted.tensor;
    } catch (const Error& error) {
      fail("{}: {}", subject, error.what());
    }
  }
  return tensors;
}

void require_all_inputs(const std::vector<Tensor>& tensors, const Program& program) {
  std::string missing;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i]) continue;
    const TensorInfo& input = program.inputs()[i];
    missing += fmt::format("{}input {} ({} {})", missing.empty() ? "" : ", ", quote(input.name), name_of(input.dtype),
                           describe_shape(input));
  }
  require(missing.empty(), "no file is given for {}. Give each input one, with -i FILE or -i NAME=FILE", missing);
}

}  // namespace ulna::cli
