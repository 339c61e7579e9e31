#include "cli/sound.hpp"

#include <samplerate.h>
#include <sndfile.h>

#include <filesystem>
#include <memory>
#include <numeric>

#include "cli/input_limits.hpp"

namespace ulna::cli {
namespace {

Sound silence(int rate, int channels, Index length) {
  require(checked_mul(length, channels) <= input_limits.bytes / Index{sizeof(float)},
          "{} x {} samples at {} Hz are past the limit of {} bytes. Split the recording, or raise --max-input",
          channels, length, rate, input_limits.bytes);
  return {rate, channels, std::vector<float>(static_cast<std::size_t>(length * channels))};
}

/// libsndfile takes what is there without a word. A program that writes to a pipe gives about 2 or 4 GiB as the size.
bool is_cut_short(SNDFILE* file, const std::string& path) {
  constexpr unsigned kUnknownSize = 0x7fff0000;
  SF_CHUNK_INFO chunk{"data", 4, 0, nullptr};
  const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file, &chunk);
  return found && sf_get_chunk_size(found, &chunk) == SF_ERR_NO_ERROR && chunk.datalen < kUnknownSize &&
         chunk.datalen > std::filesystem::file_size(path);
}

}  // namespace

bool is_sound(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  return text.size() >= 12 && text.substr(8, 4) == "WAVE" &&
         (text.starts_with("RIFF") || text.starts_with("RIFX") || text.starts_with("RF64"));
}

SoundFile read_sound(const std::string& path) {
  SF_INFO info{};
  const char* name = path == "-" ? "./-" : path.c_str();  // To libsndfile, a dash is standard input.
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> file(sf_open(name, SFM_READ, &info), sf_close);
  if (!file) fail("cannot decode the recording ({}). It may be damaged or cut short", quote(sf_strerror(nullptr)));
  require(info.frames > 0, "the recording is empty");
  Sound sound = silence(info.samplerate, info.channels, info.frames);
  require(sf_readf_float(file.get(), sound.samples.data(), info.frames) == info.frames,
          "the recording is damaged or cut short");
  return {std::move(sound), is_cut_short(file.get(), path)};
}

Sound remix(Sound sound, int channels) {
  if (sound.channels == channels) return sound;
  require(sound.channels == 1 || channels == 1, "it has {} channels, but the input takes {}. Save it with {} or 1",
          sound.channels, channels, channels);
  Sound result = silence(sound.rate, channels, sound.length());
  auto to = result.samples.begin();
  for (auto from = sound.samples.begin(); from != sound.samples.end(); from += sound.channels) {
    to = std::fill_n(to, channels,
                     std::accumulate(from, from + sound.channels, 0.0F) / static_cast<float>(sound.channels));
  }
  return result;
}

Sound resample(Sound sound, int rate) {
  if (sound.rate == rate) return sound;
  const double ratio = static_cast<double>(rate) / sound.rate;
  require(src_is_valid_ratio(ratio) != 0, "{} Hz is too far from {} Hz to resample. Check --rate", sound.rate, rate);
  Sound result = silence(rate, sound.channels, ceil_div(sound.length() * rate, sound.rate));
  SRC_DATA job{};
  job.data_in = sound.samples.data();
  job.data_out = result.samples.data();
  job.input_frames = static_cast<long>(sound.length());
  job.output_frames = static_cast<long>(result.length());
  job.src_ratio = ratio;
  // It keeps 90 % of the band, with noise at -97 dB: below that of 16-bit samples.
  const int error = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, sound.channels);
  if (error != 0) fail("cannot resample the recording: {}", src_strerror(error));
  return result;
}

}  // namespace ulna::cli
