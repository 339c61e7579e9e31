#include "cli/tflite_metadata.hpp"

#ifdef ULNA_WITHOUT_TFLITE

ulna::cli::Metadata ulna::cli::read_metadata(const Model&, const std::string&, Notes&) { return {}; }

#else

#include <climits>
#include <cmath>

#include "core/error.hpp"
#include "tflite_metadata_generated.h"

namespace ulna::cli {
namespace {

template <class T>
using Tables = flatbuffers::Vector<flatbuffers::Offset<T> >;

template <class T>
std::vector<const T*> items_of(const Tables<T>* tables) {
  std::vector<const T*> items;
  for (flatbuffers::uoffset_t i = 0; tables && i < tables->size(); ++i) items.push_back(tables->Get(i));
  return items;
}

/// The metadata counts in bytes. Any other number of values than 1 or 3 is not for a picture.
std::vector<double> in_flag_units(const flatbuffers::Vector<float>* stored) {
  if (!stored || (stored->size() != 1 && stored->size() != 3)) return {};
  std::vector<double> values;
  for (const float value : *stored) {
    require(std::isfinite(value), "its normalisation holds {}", value);
    values.push_back(value / 255.0);
  }
  return values;
}

std::optional<int> if_set(std::uint32_t value) {
  require(value <= INT_MAX, "it gives {} as a sample rate or a number of channels", value);
  return value == 0 ? std::nullopt : std::optional(static_cast<int>(value));
}

TensorMetadata read_tensor(const schema::TensorMetadata& stored) {
  TensorMetadata tensor;
  if (const auto* audio = stored.content() ? stored.content()->content_properties_as_AudioProperties() : nullptr) {
    tensor.rate = if_set(audio->sample_rate());
    tensor.channels = if_set(audio->channels());
  }
  for (const schema::ProcessUnit* unit : items_of(stored.process_units())) {
    const schema::NormalizationOptions* options = unit->options_as_NormalizationOptions();
    if (!options) continue;
    tensor.normalization = {in_flag_units(options->mean()), in_flag_units(options->std())};
    require(std::ranges::count(tensor.normalization.deviation, 0.0) == 0, "its normalisation divides by 0");
  }
  // Later files hold the same labels in other languages.
  for (const schema::AssociatedFile* file : items_of(stored.associated_files())) {
    tensor.holds_indices = file->type() == schema::FileType::TENSOR_VALUE_LABELS;
    if (!file->name() || (!tensor.holds_indices && file->type() != schema::FileType::TENSOR_AXIS_LABELS)) continue;
    tensor.label_file = file->name()->str();
    break;
  }
  return tensor;
}

std::map<std::string, TensorMetadata> read_tensors(const Tables<schema::TensorMetadata>* stored,
                                                   const std::vector<TensorInfo>& infos) {
  const auto items = items_of(stored);
  require(items.empty() || items.size() == infos.size(), "it describes {} where the model has {}",
          counted(items.size(), "tensor"), infos.size());
  std::map<std::string, TensorMetadata> tensors;
  for (std::size_t i = 0; i < items.size(); ++i) tensors[infos[i].name] = read_tensor(*items[i]);
  return tensors;
}

}  // namespace

Metadata read_metadata(const Model& model, const std::string& entry, Notes& notes) try {
  const auto found = model.metadata().find("TFLITE_METADATA");
  if (model.format() != "tflite" || found == model.metadata().end()) return {};
  require(entry.empty() || entry == model.entries().front(), "it does not describe the entry {}", quote(entry));
  const std::vector<std::uint8_t> aligned(found->second.begin(), found->second.end());
  require(aligned.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "it is too large");
  flatbuffers::Verifier verifier(aligned.data(), aligned.size());
  require(schema::VerifyModelMetadataBuffer(verifier), "it is damaged");
  const auto graphs = items_of(schema::GetModelMetadata(aligned.data())->subgraph_metadata());
  if (graphs.empty()) return {};
  return {read_tensors(graphs[0]->input_tensor_metadata(), model.inputs()),
          read_tensors(graphs[0]->output_tensor_metadata(), model.outputs())};
} catch (const Error& error) {
  notes.add(fmt::format("the model's metadata is not used: {}", error.what()));
  return {};
}

}  // namespace ulna::cli

#endif
