#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace ulna::cli {

bool is_zip(std::span<const std::byte> file);

/// A zip archive, alone or at the end of another file.
class Zip {
 public:
  explicit Zip(const std::string& path);

  const std::vector<std::string>& names() const { return names_; }

  /// Unpacks one entry, unless it is larger than `most_bytes`.
  SharedBytes read(const std::string& name, std::size_t most_bytes, std::string_view remedy = {}) const;

 private:
  std::unique_ptr<void, int (*)(void*)> archive_;
  std::vector<std::string> names_;
};

}  // namespace ulna::cli
