#include "cli/inputs.hpp"

#include <climits>

#include "cli/input_limits.hpp"
#include "cli/picture.hpp"
#include "cli/sources.hpp"
#include "cli/tflite_metadata.hpp"
#include "cli/zip.hpp"
#include "core/dtype.hpp"
#include "core/os/file.hpp"
#include "formats/npy.hpp"
#include "runtime/api.hpp"

namespace ulna::cli {
namespace {

bool has_raw_name(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension());
  return extension == ".bin" || extension == ".raw";
}

std::string describe(const Source& source, const TensorInfo& input) {
  return fmt::format("{}{}, for input {}", printable(source.text),
                     source.entry.empty() ? "" : ", entry " + quote(source.entry), quote(input.name));
}

class Reader {
 public:
  Reader(const Arguments& arguments, const Model& model, const Program& program, Notes& notes)
      : arguments_(arguments), model_(model), inputs_(program.inputs()), notes_(notes) {}

  Feed read_all() {
    const auto sources = assign_sources(arguments_.inputs, inputs_, notes_);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!sources[i]) continue;
      try {
        const FittedInput fitted = read(*sources[i], i);
        if (!fitted.note.empty()) notes_.add(describe(*sources[i], inputs_[i]) + ": " + fitted.note);
        feed_.tensors[i] = fitted.tensor;
      } catch (const Error& error) {
        fail("{}: {}", describe(*sources[i], inputs_[i]), error.what());
      }
    }
    require(!feed_.folder || feed_.frame_count() == 1, "a folder of pictures cannot go with a recording in frames");
    if (arguments_.normalization != Normalization{} && !has_pictures_) {
      notes_.add("--mean and --std are for pictures, and were not used");
    }
    if ((arguments_.rate || arguments_.hop) && feed_.recordings.empty()) {
      notes_.add("--rate and --hop are for recordings, and were not used");
    }
    return std::move(feed_);
  }

 private:
  FittedInput read(const Source& source, std::size_t i) {
    const TensorInfo& input = inputs_[i];
    const std::string& path = source.text;
    if (!source.entry.empty()) {
      const auto most = static_cast<std::size_t>(std::min<Index>(input_limits.bytes, INT_MAX));
      const SharedBytes entry = Zip(path).read(source.entry, most, most < INT_MAX ? ", or raise --max-input" : "");
      return fit_array(parse_npy(entry.bytes), input);
    }
    if (!exists(path)) {
      if (const auto typed = parse_typed_tensor(path, is_float(input.dtype))) return {fit_array(*typed, input).tensor};
    } else if (std::filesystem::is_directory(path)) {
      require(!feed_.folder, "only one input can take a folder");
      feed_.folder.emplace(path, input, picture_options(input), notes_);
      feed_.folder_input = i;
      return {};
    }
    const SharedBytes file = os::map_file(path);
    require(!file.bytes.empty(), "the file is empty");
    // Raw bytes may happen to start like a JPEG file.
    if (has_raw_name(path) && !is_npy(file.bytes) && has_raw_size(input, file.bytes.size()))
      return fit_raw(file.bytes, input);
    if (is_npy(file.bytes)) return fit_array(parse_npy(file.bytes), input);
    if (is_picture(file.bytes)) return fit_picture(file.bytes, input, picture_options(input));
    if (is_sound(file.bytes)) return read_recording(path, i);
    require(has_raw_name(path),
            "this is not a .npy, JPEG or PNG file, nor .npz or WAV. Convert it or, if it is raw bytes, name it .bin");
    return fit_raw(file.bytes, input);
  }

  FittedInput read_recording(const std::string& path, std::size_t i) {
    const TensorMetadata stored = metadata_of(inputs_[i]);
    const SoundOptions options{arguments_.rate, arguments_.hop, stored.rate, stored.channels};
    const Recording& recording = feed_.recordings.try_emplace(i, path, inputs_[i], options).first->second;
    require(recording.frame_count() == feed_.frame_count(),
            "it has {}, but the recording before it has {}. Cut them to one length",
            counted(static_cast<std::size_t>(recording.frame_count()), "frame"), feed_.frame_count());
    return {recording.frame(0), recording.note()};
  }

  PictureOptions picture_options(const TensorInfo& input) {
    has_pictures_ = true;
    return {arguments_.normalization, metadata_of(input).normalization, model_.format() != "onnx"};
  }

  TensorMetadata metadata_of(const TensorInfo& input) {
    return read_metadata(model_, arguments_.options.entry, notes_).inputs[input.name];
  }

  const Arguments& arguments_;
  const Model& model_;
  const std::vector<TensorInfo>& inputs_;
  Notes& notes_;
  Feed feed_{std::vector<Tensor>(inputs_.size())};
  bool has_pictures_ = false;
};

}  // namespace

Feed open_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes) {
  const EnforceLimits enforced(model.impl().budget);
  return Reader(arguments, model, program, notes).read_all();
}

std::vector<Tensor> read_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes) {
  Feed feed = open_inputs(arguments, model, program, notes);
  if (feed.frame_count() > 1) notes.add("only the first frame is used");
  if (!feed.folder) return feed.tensors;
  const std::string first = feed.folder->files().front();
  try {
    const FittedInput fitted = feed.folder->read(first);
    notes.add(fmt::format("only the first picture is used, {}: {}", printable(first), fitted.note));
    feed.tensors[feed.folder_input] = fitted.tensor;
  } catch (const Error& error) {
    fail("{}: {}", printable(first), error.what());
  }
  return feed.tensors;
}

void require_all_inputs(const std::vector<Tensor>& tensors, const Program& program, std::optional<std::size_t> later,
                        std::string_view other_remedy) {
  std::string missing;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i] || later == i) continue;
    const TensorInfo& input = program.inputs()[i];
    missing += fmt::format("{}input {} ({} {})", missing.empty() ? "" : ", ", quote(input.name), name_of(input.dtype),
                           describe_shape(input));
  }
  require(missing.empty(),
          "no file is given for {}. Give each input one, with -i FILE, -i NAME=FILE or -i NAME=NUMBERS{}", missing,
          other_remedy);
}

}  // namespace ulna::cli
