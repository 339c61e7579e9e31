#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"

namespace ulna::cli {

struct Sound {
  int rate = 0;
  int channels = 0;
  /// From -1 to 1, with the channels of one instant side by side.
  std::vector<float> samples = {};

  /// The number of samples in each channel.
  Index length() const { return std::ssize(samples) / channels; }
};

/// Whether the bytes start like a WAV file.
bool is_sound(std::span<const std::byte> file);

struct SoundFile {
  Sound sound;
  /// Whether the header promises more samples than there are.
  bool is_cut_short = false;
};

SoundFile read_sound(const std::string& path);

/// Averages all channels into one, or repeats a single one.
Sound remix(Sound sound, int channels);

Sound resample(Sound sound, int rate);

}  // namespace ulna::cli
