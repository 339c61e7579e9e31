#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/thread_pool.hpp"

namespace ulna {

/// 128 bits of xxHash. It tells apart what differs by accident, and is no defence against forgery.
using Digest = std::array<std::uint64_t, 2>;

/// In hexadecimal.
std::string to_string(const Digest& digest);

enum class AfterReading : std::uint8_t { KeepPages, ReleaseMappedPages };

/// The same for any size of team.
Digest digest_of(std::span<const std::byte> bytes, const Team& team, AfterReading after = AfterReading::KeepPages);

/// The digest of a list of small things.
class Hasher {
 public:
  void add(Index number) { text_.append(reinterpret_cast<const char*>(&number), sizeof(number)); }
  void add(std::string_view text) {
    add(std::ssize(text));
    text_ += text;
  }
  void add(const Digest& digest) {
    for (const std::uint64_t word : digest) add(static_cast<Index>(word));
  }
  Digest digest() const;

 private:
  std::string text_;
};

}  // namespace ulna
