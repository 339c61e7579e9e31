// Well-formed files of all three formats, with wild attributes, shapes and indices.
#include <algorithm>

#include "exercise.hpp"
#include "structure/mutate.hpp"

namespace {

using ulna::fuzz::Chance;

/// Returns 0, which libFuzzer takes as "no result", for a file that is not well-formed or grows too large.
std::size_t vary(std::span<const std::uint8_t> file, std::span<const std::uint8_t> donor,
                 std::span<std::uint8_t> result, unsigned seed) {
  std::optional<ulna::fuzz::Table> model = ulna::fuzz::read_model(file);
  if (!model) return 0;
  Chance chance(seed);
  if (const auto other = ulna::fuzz::read_model(donor)) {
    graft(*model, *other, chance);
  } else {
    mutate(*model, chance);
  }
  if (!chance.one_in(16)) fit_constants(*model);
  const std::string bytes = write_model(*model);
  if (bytes.size() > result.size()) return 0;
  std::ranges::copy(bytes, result.begin());
  return bytes.size();
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  return vary({data, size}, {}, {data, room}, seed);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size, const std::uint8_t* donor,
                                                 std::size_t donor_size, std::uint8_t* result, std::size_t room,
                                                 unsigned seed) {
  return vary({data, size}, {donor, donor_size}, {result, room}, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ulna::fuzz::exercise({data, size});
  return 0;
}
