// Any bytes as a .tflite file's metadata, or as the zip archive of label files that follows such a file.
#include <cstddef>

#include "cli/labels.hpp"
#include "cli/tflite_metadata.hpp"
#include "cli/zip.hpp"
#include "runtime/api.hpp"
#include "scratch_file.hpp"
#include "ulna/builder.hpp"

namespace {

using namespace ulna;

/// Metadata is used only if it describes as many tensors as the model has.
std::shared_ptr<Model::Impl> model_with_outputs(int count) {
  ModelBuilder builder(21);
  const auto x = builder.input("x", DType::Float32, {1, 2, 2, 3});
  std::vector<std::pair<std::string, ModelBuilder::Value>> outputs;
  for (int i = 0; i < count; ++i) outputs.emplace_back(std::to_string(i), builder.add("Relu", {x}));
  auto model = std::make_shared<Model::Impl>(builder.build(outputs).impl());
  model->data.format = "tflite";
  return model;
}

void read_label_files(std::string_view archive, cli::Notes& notes) try {
  const std::filesystem::path path = fuzz::scratch_path("labels.zip");
  fuzz::replace_file(path, archive);
  const cli::Zip zip(path);
  for (const std::string& name : std::span(zip.names()).first(std::min<std::size_t>(zip.names().size(), 4)))
    cli::parse_labels(zip.read(name, 1 << 16).bytes, notes);
} catch (const Error&) {
  return;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::array models = {model_with_outputs(1), model_with_outputs(2), model_with_outputs(4)};
  const std::string bytes(data, data + size);
  cli::Notes notes;
  for (const auto& model : models) {
    model->data.metadata["TFLITE_METADATA"] = bytes;
    cli::read_metadata(Model(model), "", notes);
  }
  if (bytes.starts_with("PK")) read_label_files(bytes, notes);
  return 0;
}
