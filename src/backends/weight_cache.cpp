#include "backends/weight_cache.hpp"

#include <cstring>
#include <filesystem>

#include "core/buffer.hpp"
#include "core/os/file.hpp"

namespace ulna {
namespace {

/// The weights follow it.
struct Header {
  std::array<char, 16> magic = {"ulna weights 1\n"};
  Digest edition;
  Digest name;
  Digest contents;
};
static_assert(sizeof(Header) == kAlignment);

}  // namespace

std::string WeightCache::path_of(const Digest& name) const { return folder_ + "/" + to_string(name); }

SharedBytes WeightCache::find(const Digest& name, Index size, const Team& team) const {
  if (folder_.empty()) return {};
  const std::string path = path_of(name);
  if (std::error_code error; !std::filesystem::exists(path, error)) return {};
  SharedBytes file;
  try {
    file = os::map_file(path);
  } catch (const Error&) {
    return {};  // If it cannot be replaced either, `keep` says so.
  }
  if (std::ssize(file.bytes) != kAlignment + size) return {};
  const std::span<const std::byte> weights = file.bytes.subspan(sizeof(Header));
  const Header wanted{.edition = edition_, .name = name, .contents = digest_of(weights, team)};
  if (std::memcmp(file.bytes.data(), &wanted, sizeof(Header)) != 0) return {};
  return {weights, std::move(file.owner)};
}

void WeightCache::keep(const Digest& name, std::span<const std::byte> bytes, const Team& team) {
  const std::scoped_lock lock(mutex_);
  if (!problem_.empty()) return;
  try {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    require(!error, "cannot make the folder {}: {}", quote(folder_), error.message());
    // There is no need to wait for the disk: a file that a power cut spoils fails its digest.
    const Header header{.edition = edition_, .name = name, .contents = digest_of(bytes, team)};
    os::write_file(path_of(name), {std::as_bytes(std::span(&header, 1)), bytes});
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

std::string WeightCache::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

}  // namespace ulna
