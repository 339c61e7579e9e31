// What makes the first result early and the process small, and what that must never spoil.
#include <fstream>

#include "backends/reference/tflite/fixed_point.hpp"
#include "backends/weight_store.hpp"
#include "core/os/file.hpp"
#include "core/thread_pool.hpp"
#include "runtime/arena.hpp"
#include "support/harness.hpp"
#include "support/temporary_folder.hpp"

namespace ulna::test {
namespace {

constexpr Index kMegabyte = 1 << 20;

Index resident_bytes_at(const void* start) {
  std::ifstream maps("/proc/self/smaps");
  const std::string address = fmt::format("{:x}-", reinterpret_cast<std::uintptr_t>(start));
  std::string word;
  for (bool found = false; maps >> word && !(found && word == "Rss:");) found |= word.starts_with(address);
  Index kilobytes = -1;
  maps >> kilobytes;
  return 1024 * kilobytes;
}

TEST(Pages, OfAMappedFileGoOncePackedAndOthersStay) {
  const std::vector<std::byte> owned(5 * kMegabyte, std::byte{7});
  const TemporaryFolder folder;
  const std::string path = folder.path / "weights";
  os::write_file(path, {owned});
  const SharedBytes file = os::map_file(path);
  WeightStore store;
  for (const std::span<const std::byte> source : {file.bytes, std::span(owned)}) {
    store.add_source(source.data(), {source});
    const std::byte* packed = store.packed({source.data(), "copy"}, std::ssize(source), Team(),
                                           [&](std::byte* to) { std::ranges::copy(source, to); });
    EXPECT_EQ(std::count(packed, packed + source.size(), std::byte{7}), source.size());
  }
  const Index once_packed = resident_bytes_at(file.bytes.data());
  EXPECT_EQ(std::ranges::count(file.bytes, std::byte{7}), owned.size());
  EXPECT_EQ(std::ranges::count(owned, std::byte{7}), owned.size());
  if (once_packed < 0) GTEST_SKIP() << "an emulator shows the host's addresses";
  EXPECT_EQ(once_packed, 0);
  EXPECT_EQ(resident_bytes_at(file.bytes.data()), std::ssize(owned));
}

TEST(Weights, OfAnySizesAreAlignedAndApart) {
  Random random(1);
  WeightStore store;
  std::vector<std::span<const std::byte>> all;
  for (Index i = 0; i < 60; ++i) {
    const Index size = i == 20 ? 40 * kMegabyte : random.between(0, kMegabyte / 4);
    const auto fill = [&](std::byte* to) { std::memset(to, static_cast<int>(i), size); };
    all.emplace_back(store.packed({&store, "numbered", {i}}, size, Team(), fill), size);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(all[i].data()) % kAlignment, 0);
    EXPECT_EQ(std::ranges::count(all[i], static_cast<std::byte>(i)), all[i].size());
  }
}

/// What lives at once is only a lower bound, which some sets of blocks allow no layout to reach.
TEST(Arena, IsMostlyWithinATenthOfWhatLivesAtOnce) {
  int within = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    // A chain with some skips.
    std::vector<ArenaBlock> blocks;
    for (Index step = 0; step < 60; ++step) {
      blocks.push_back({1000 * random.between(1, 100), step, step + (random.chance(0.3) ? random.between(2, 8) : 1)});
    }
    Index live = 0;
    for (Index step = 0; step < 60; ++step) {
      Index now = 0;
      for (const ArenaBlock& block : blocks) now += block.first <= step && step <= block.last ? block.bytes : 0;
      live = std::max(live, now);
    }
    EXPECT_EQ(most_live_bytes(blocks), live);
    within += lay_out_arena(blocks) <= live + live / 10 ? 1 : 0;
  }
  EXPECT_GE(within, 95);
}

TEST(FixedPoint, TablesAgreeWithTheFunctions) {
  using reference::tflite::kFixed16;
  std::vector<std::int16_t> table((1 << 15) + 1);
  for (int integer_bits = 0; integer_bits <= 6; ++integer_bits) {
    for (const bool is_sigmoid : {false, true}) {
      reference::tflite::FixedPoint::tabulate(is_sigmoid, integer_bits, &table.back());
      for (Index x = INT16_MIN; x <= 0; ++x) {
        ASSERT_EQ(table[x - INT16_MIN],
                  is_sigmoid ? kFixed16.sigmoid(x, integer_bits) : kFixed16.tanh(x, integer_bits));
      }
    }
  }
}

}  // namespace
}  // namespace ulna::test
