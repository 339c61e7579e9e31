// Binaries and tuning results on disk. Each is a file of its own, so processes that share the folder lose nothing.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "core/bytes.hpp"
#include "core/digest.hpp"

namespace ulna::opencl {

/// Thread-safe.
class DiskCache {
 public:
  /// With an empty `folder` it keeps nothing. `device` tells apart platforms, devices and their drivers' versions.
  DiskCache(const std::filesystem::path& folder, const Digest& device);

  bool is_on() const { return !folder_.empty(); }
  /// Nothing if it is missing or damaged. `kind` is the file's extension.
  std::optional<SharedBytes> read(const Digest& key, std::string_view kind) const;
  /// A failure is only noted in `problem`.
  void write(const Digest& key, std::string_view kind, std::span<const std::byte> bytes) const;
  std::string problem() const;

 private:
  Digest full_key(const Digest& key, std::string_view kind) const;
  std::string path_of(const Digest& full_key, std::string_view kind) const;

  std::filesystem::path folder_;
  Digest device_;
  mutable std::mutex mutex_;
  mutable std::string problem_;
};

}  // namespace ulna::opencl
