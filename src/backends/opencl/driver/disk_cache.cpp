#include "backends/opencl/driver/disk_cache.hpp"

#include <cstring>

#include "core/os/file.hpp"

namespace ulna::opencl {
namespace {

/// The payload follows it.
struct Header {
  std::array<char, 8> magic = {'u', 'l', 'n', 'a', '-', 'c', 'l', '\n'};
  std::uint64_t version = 1;
  Digest key = {};
  Digest payload = {};

  bool operator==(const Header&) const = default;
};

Header header_for(const Digest& key, std::span<const std::byte> payload) {
  return {.key = key, .payload = digest_of(payload, Team())};
}

}  // namespace

DiskCache::DiskCache(const std::filesystem::path& folder, const Digest& device)
    : folder_(folder.empty() ? folder : folder / "opencl"), device_(device) {}

Digest DiskCache::full_key(const Digest& key, std::string_view kind) const {
  Hasher hasher;
  hasher.add(device_);
  hasher.add(kind);
  hasher.add(key);
  return hasher.digest();
}

std::string DiskCache::path_of(const Digest& full_key, std::string_view kind) const {
  return (folder_ / fmt::format("{}.{}", to_string(full_key), kind)).string();
}

std::optional<SharedBytes> DiskCache::read(const Digest& key, std::string_view kind) const {
  if (!is_on()) return {};
  const Digest full = full_key(key, kind);
  const std::string path = path_of(full, kind);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return {};
  SharedBytes file;
  try {
    file = os::map_file(path);
  } catch (const Error&) {
    return {};
  }
  Header header;
  if (file.bytes.size() < sizeof(header)) return {};
  std::memcpy(&header, file.bytes.data(), sizeof(header));
  file.bytes = file.bytes.subspan(sizeof(header));
  if (header != header_for(full, file.bytes)) return {};
  return file;
}

void DiskCache::write(const Digest& key, std::string_view kind, std::span<const std::byte> bytes) const {
  if (!is_on()) return;
  const Header header = header_for(full_key(key, kind), bytes);
  try {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) fail("cannot make the folder {}: {}", quote(folder_.string()), error.message());
    os::write_file(path_of(header.key, kind), {std::as_bytes(std::span(&header, 1)), bytes});
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (problem_.empty()) problem_ = error.what();
  }
}

std::string DiskCache::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

}  // namespace ulna::opencl
