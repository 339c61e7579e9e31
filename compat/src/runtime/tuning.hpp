// Arm NN keeps tuning and compiled kernels in files, and Ulna in a folder. The folder of FILE is FILE.ulna.
#pragma once

#include <filesystem>

#include "armnn/IRuntime.hpp"

namespace ulna::compat {

/// Empty if `file` is, or if the folder is neither there nor to be made.
std::filesystem::path cache_beside(const std::string& file, bool is_to_be_made);

class TunedParameters final : public armnn::IGpuAccTunedParameters {
 public:
  explicit TunedParameters(Mode mode);
  ~TunedParameters() override;

  void Load(const char* file) override;
  void Save(const char* file) const override;

  bool tunes() const { return tunes_; }
  /// While it tunes, a temporary one, since where the result goes is told only afterwards.
  const std::filesystem::path& folder() const { return folder_; }

 private:
  bool tunes_;
  std::filesystem::path folder_;
};

}  // namespace ulna::compat
