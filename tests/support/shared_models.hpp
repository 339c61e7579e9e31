// The published models in ../shared, which may be missing.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "ulna/ulna.hpp"

namespace ulna::test {

inline const std::filesystem::path kShared = ULNA_SOURCE_DIR "/../shared";

inline std::vector<Tensor> inputs_in(const std::filesystem::path& folder) {
  std::vector<Tensor> inputs;
  const auto next = [&] { return folder / fmt::format("input_{}.npy", inputs.size()); };
  while (exists(next())) inputs.push_back(read_npy(next()));
  return inputs;
}

}  // namespace ulna::test

#define ULNA_SKIP_WITHOUT_SHARED_MODELS()            \
  if (!exists(ulna::test::kShared / "check-models")) \
  GTEST_SKIP() << "the shared models are not at " << ulna::test::kShared
