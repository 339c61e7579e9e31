#include "cli/recording.hpp"

#include <cmath>

#include "cli/text.hpp"
#include "cli/values.hpp"
#include "core/dtype.hpp"

namespace ulna::cli {
namespace {

/// A size that the recording is free to choose.
constexpr Index kFree = -1;

struct SoundLayout {
  Shape shape;
  int time_axis = 0;
  int channels = 1;
  bool channels_first = false;
};

/// Time runs along the last dynamic axis, or else the longest one. Other dynamic axes get the size 1.
SoundLayout layout_of(const TensorInfo& input) {
  if (!input.shape) return {{1, kFree}, 1};
  const auto refuse = [&] {
    fail(
        "it is a recording, but the input's shape {} is not a waveform's. If the model takes a spectrum or other "
        "features, give those in a .npy file",
        describe_shape(input));
  };
  if (input.shape->empty()) refuse();
  SoundLayout layout;
  Shape& shape = layout.shape;
  int last_open = -1;
  for (const Dimension& dimension : *input.shape) {
    const bool open = is_open(dimension, shape.empty());
    if (open) last_open = shape.size();
    shape.push_back(open ? 1 : dimension.size);
  }
  layout.time_axis = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
  // Beside a long fixed axis, a dynamic first one is the batch.
  if (last_open > 0 || (last_open == 0 && shape[layout.time_axis] <= 2)) {
    layout.time_axis = last_open;
    shape[last_open] = kFree;
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) refuse();
    if (axis == layout.time_axis || shape[axis] == 1) continue;
    if (shape[axis] != 2 || layout.channels == 2 || shape.size() > 3) refuse();
    layout.channels = 2;
    layout.channels_first = axis < layout.time_axis;
  }
  return layout;
}

bool takes_pcm(const TensorInfo& input) { return input.dtype == DType::Int16 && input.scales.empty(); }

}  // namespace

Recording::Recording(const std::string& path, const TensorInfo& input, const SoundOptions& options) : input_(input) {
  require(is_float(input.dtype) || takes_pcm(input) || !input.scales.empty(),
          "it is a recording, but the input takes {}. Give a .npy file", input.dtype);
  const SoundLayout layout = layout_of(input);
  shape_ = layout.shape;
  channels_first_ = layout.channels_first;
  // TFLite's audio models take several channels interleaved along the one axis.
  const int interleaved = layout.channels == 1 ? options.stored_channels.value_or(1) : 1;

  SoundFile file = read_sound(path);
  sound_ = std::move(file.sound);
  if (file.is_cut_short) note_ = "the file is cut short. Its ";
  note_ += fmt::format("{:.3f} s in {} at {} Hz became ", static_cast<double>(sound_.length()) / sound_.rate,
                       counted(static_cast<std::size_t>(sound_.channels), "channel"), sound_.rate);
  const int rate = options.rate.value_or(options.stored_rate.value_or(sound_.rate));
  sound_ = resample(remix(std::move(sound_), layout.channels * interleaved), rate);

  Index& size = shape_[layout.time_axis];
  is_fed_whole_ = size == kFree;
  require(!is_fed_whole_ || !options.hop,
          "--hop needs frames, but the input's shape {} has no length. Set it with --shape", describe_shape(input));
  if (is_fed_whole_) size = sound_.length() * interleaved;
  require(size % interleaved == 0, "the model's metadata gives {} channels, which do not fit the input's shape {}",
          interleaved, shape_);
  frame_length_ = size / interleaved;
  hop_ = options.hop ? *options.hop : frame_length_;

  note_ += fmt::format("{} of {} {}, as samples (not a spectrum or MFCC) in {} at {} Hz ({})",
                       counted(static_cast<std::size_t>(frame_count()), "frame"), input.dtype, shape_,
                       counted(static_cast<std::size_t>(sound_.channels), "channel"), rate,
                       options.rate          ? "from --rate"
                       : options.stored_rate ? "from the model's metadata"
                                             : "the file's own: the model names no rate, so set it with --rate");
  if (frame_count() > 1) note_ += fmt::format(", with --hop {}", hop_);
  if (const Index padding = (frame_count() - 1) * hop_ + frame_length_ - sound_.length(); padding > 0) {
    note_ += fmt::format(", and {} of silence at the end", counted(static_cast<std::size_t>(padding), "sample"));
  }
}

Index Recording::frame_count() const {
  const Index to_reach_the_end = 1 + ceil_div(std::max<Index>(sound_.length() - frame_length_, 0), hop_);
  return std::min(to_reach_the_end, ceil_div(sound_.length(), hop_));
}

Tensor Recording::frame(Index index) const {
  const Index channels = sound_.channels;
  const Index start = index * hop_;
  const Index length = std::min(frame_length_, sound_.length() - start);
  std::vector<double> values(static_cast<std::size_t>(element_count(shape_)));
  const float* sample = sound_.samples.data() + start * channels;
  for (Index t = 0; t < length; ++t) {
    for (Index channel = 0; channel < channels; ++channel, ++sample) {
      const Index offset = channels_first_ ? channel * frame_length_ + t : t * channels + channel;
      values[static_cast<std::size_t>(offset)] = takes_pcm(input_) ? std::round(*sample * 32768.0) : *sample;
    }
  }
  return stored_values(values, shape_, input_);
}

}  // namespace ulna::cli
