// Watches this program's `operator new`, and makes it fail.
#pragma once

#include <cstdint>

namespace ulna::test::heap {

/// A sanitizer has its own `operator new`, and then nothing here works.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsWatched = false;
#else
inline constexpr bool kIsWatched = true;
#endif

/// Since the program began.
std::int64_t allocations();
std::int64_t live_bytes();
/// The most that lived at once since the last call.
std::int64_t take_peak_bytes();

/// While it lives, `count` allocations fail once `spared` have been made.
class Shortage {
 public:
  Shortage(std::int64_t spared, std::int64_t count);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();
};

}  // namespace ulna::test::heap

#define ULNA_SKIP_UNLESS_HEAP_IS_WATCHED() \
  if (!ulna::test::heap::kIsWatched) GTEST_SKIP() << "the sanitizer has its own operator new"
