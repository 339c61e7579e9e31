#include "runtime/tuning.hpp"

#include <cstdlib>
#include <cstring>

#include "basics/text.hpp"

namespace ulna::compat {
namespace {

namespace fs = std::filesystem;

std::string name_at(const char* file) {
  if (file == nullptr || *file == 0) fail("the tuning file has no name");
  return file;
}

void copy_cache(const fs::path& from, const fs::path& to) {
  std::error_code problem;
  if (from.empty() || fs::equivalent(from, to, problem)) return;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::overwrite_existing, problem);
  if (problem) fail<armnn::RuntimeException>("cannot copy the tuning to ", quote(to.native()), ": ", problem.message());
}

}  // namespace

fs::path cache_beside(const std::string& file, bool is_to_be_made) {
  std::error_code ignored;
  const fs::path folder = file + ".ulna";
  return !file.empty() && (is_to_be_made || fs::is_directory(folder, ignored)) ? folder : fs::path();
}

TunedParameters::TunedParameters(Mode mode) : tunes_(mode == Mode::UpdateTunedParameters) {
  if (!tunes_) return;
  std::string pattern = fs::temp_directory_path() / "ulna-tuning-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    fail<armnn::RuntimeException>("cannot make the folder ", quote(pattern), ": ", std::strerror(errno));
  }
  folder_ = pattern;
}

TunedParameters::~TunedParameters() {
  std::error_code ignored;
  if (tunes_) fs::remove_all(folder_, ignored);
}

void TunedParameters::Load(const char* file) {
  const fs::path stored = cache_beside(name_at(file), false);
  if (tunes_) {
    copy_cache(stored, folder_);
  } else {
    folder_ = stored;
  }
}

void TunedParameters::Save(const char* file) const { copy_cache(folder_, cache_beside(name_at(file), true)); }

}  // namespace ulna::compat

namespace armnn {

IGpuAccTunedParameters* IGpuAccTunedParameters::CreateRaw(Mode mode, TuningLevel) {
  return new ulna::compat::TunedParameters(mode);
}
IGpuAccTunedParametersPtr IGpuAccTunedParameters::Create(Mode mode, TuningLevel level) {
  return {CreateRaw(mode, level), Destroy};
}
void IGpuAccTunedParameters::Destroy(IGpuAccTunedParameters* parameters) { delete parameters; }

}  // namespace armnn
