#pragma once

#include "cli/sound.hpp"
#include "core/shape.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna::cli {

struct SoundOptions {
  /// From the flags, which win.
  std::optional<int> rate;
  std::optional<int> hop;
  /// From the model's metadata.
  std::optional<int> stored_rate;
  std::optional<int> stored_channels;
};

/// A WAV file, as frames that fit an input. The first starts at the first sample, and silence fills up the last.
class Recording {
 public:
  Recording(const std::string& path, const TensorInfo& input, const SoundOptions& options);

  Index frame_count() const;
  Tensor frame(Index index) const;
  double start_in_seconds(Index index) const { return static_cast<double>(index * hop_) / sound_.rate; }
  /// Whether the input's length is dynamic, and takes all the samples at once.
  bool is_fed_whole() const { return is_fed_whole_; }
  /// What was done to make it fit.
  const std::string& note() const { return note_; }

 private:
  TensorInfo input_;
  Sound sound_;
  Shape shape_;
  bool channels_first_ = false;
  bool is_fed_whole_ = false;
  Index frame_length_ = 0;
  Index hop_ = 0;
  std::string note_;
};

}  // namespace ulna::cli
