#include "core/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <vector>

#include "core/error.hpp"
#include "core/os/file.hpp"

namespace ulna {
namespace {

/// A huge page, since giving back part of one gives back all of it.
constexpr std::size_t kChunk = 2 << 20;

Digest xxhash(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace

std::string to_string(const Digest& digest) { return fmt::format("{:016x}{:016x}", digest[0], digest[1]); }

Digest digest_of(std::span<const std::byte> bytes, const Team& team, AfterReading after) {
  std::vector<Digest> chunks(ceil_div(std::ssize(bytes), kChunk));
  team.run(std::ssize(chunks), [&](Index i, int) {
    const auto chunk = bytes.subspan(i * kChunk, std::min<std::size_t>(kChunk, bytes.size() - i * kChunk));
    chunks[i] = xxhash(chunk);
    if (after == AfterReading::ReleaseMappedPages) os::release_mapped_pages(chunk);
  });
  return xxhash(std::as_bytes(std::span(chunks)));
}

Digest Hasher::digest() const { return xxhash(std::as_bytes(std::span(text_))); }

}  // namespace ulna
