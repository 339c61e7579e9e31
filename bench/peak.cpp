// Each loop is independent instructions on registers that hold zeros. They are assembly, so that no compiler has a say.
#include "peak.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace ulna::bench {
namespace {

struct Loop {
  void (*run)(std::int64_t rounds) = nullptr;
  double operations_per_round = 0;
};

// NOLINTBEGIN(cppcoreguidelines-macro-usage, bugprone-macro-parentheses): assembly must be a literal.
#if defined(__x86_64__)

/// Twelve sums in the registers numbered `\r`. Registers 12 to 15 are free for factors.
#define ULNA_LOOP(body, operations)                                                                                 \
  Loop {                                                                                                            \
    [](std::int64_t rounds) {                                                                                       \
      asm volatile("vzeroall\n1:\n.irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" body "\n.endr\ndec %0\njnz 1b\nvzeroupper"    \
                   : "+r"(rounds)                                                                                   \
                   :                                                                                                \
                   : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                     "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                                  \
    },                                                                                                              \
        12 * (operations)                                                                                           \
  }

/// The engine has asked for the use of the tiles by the time that it names this set.
void amx_loop(std::int64_t rounds) {
  alignas(64) std::array<std::uint8_t, 64> config = {1};
  for (int tile = 0; tile < 8; ++tile) {
    config[16 + 2 * tile] = 64;
    config[48 + tile] = 16;
  }
  asm volatile("ldtilecfg %1\n1:\n.irp r,0,1,2,3\ntdpbusd %%tmm6, %%tmm7, %%tmm\\r\n.endr\ndec %0\njnz 1b\ntilerelease"
               : "+r"(rounds)
               : "m"(config)
               : "cc");
}

std::array<Loop, 2> loops_for(std::string_view isa) {
  const Loop fma_256 = ULNA_LOOP("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\r", 16);
  const Loop fma_512 = ULNA_LOOP("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\r", 32);
  if (isa == "avx2") {
    return {fma_256, ULNA_LOOP("vpmaddwd %%ymm14, %%ymm15, %%ymm13\nvpaddd %%ymm13, %%ymm\\r, %%ymm\\r", 32)};
  }
  if (isa == "avxvnni") return {fma_256, ULNA_LOOP("%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\r", 64)};
  if (isa == "avx512") {
    return {fma_512, ULNA_LOOP("vpmaddwd %%zmm14, %%zmm15, %%zmm13\nvpaddd %%zmm13, %%zmm\\r, %%zmm\\r", 64)};
  }
  if (isa.starts_with("avx512")) return {fma_512, ULNA_LOOP("vpdpbusd %%zmm14, %%zmm15, %%zmm\\r", 128)};
  if (isa.starts_with("amx")) return {fma_512, Loop{amx_loop, 4 * 2 * 16 * 16 * 64}};
  return {};
}

#elif defined(__aarch64__)

/// Sixteen sums in the registers numbered `\r`. Register 0 is the factor.
#define ULNA_LOOP(body, operations)                                                                                \
  Loop {                                                                                                           \
    [](std::int64_t rounds) {                                                                                      \
      asm volatile(                                                                                                \
          ".irp r,0,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\nmovi v\\r\\().4s, 0\n.endr\n"                 \
          "1:\n.irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" body "\n.endr\nsubs %0, %0, 1\nb.ne 1b"   \
          : "+r"(rounds)                                                                                           \
          :                                                                                                        \
          : "cc", "v0", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", \
            "v29", "v30", "v31");                                                                                  \
    },                                                                                                             \
        16 * (operations)                                                                                          \
  }

std::array<Loop, 2> loops_for(std::string_view isa) {
  if (isa == "portable") return {};
  const Loop fma = ULNA_LOOP("fmla v\\r\\().4s, v0.4s, v0.4s", 8);
  if (isa == "neon") return {fma, ULNA_LOOP("smlal v\\r\\().4s, v0.4h, v0.4h", 8)};
  // These are sdot and smmla by number, since the assembler is set to the oldest processors.
  return {fma,
          isa.ends_with("i8mm") ? ULNA_LOOP(".inst 0x4e80a400 + \\r", 64) : ULNA_LOOP(".inst 0x4e809400 + \\r", 32)};
}

#else

std::array<Loop, 2> loops_for(std::string_view /*isa*/) { return {}; }

#endif
// NOLINTEND(cppcoreguidelines-macro-usage, bugprone-macro-parentheses)

/// The best of many short trials, since a neighbour on the same core only ever takes away.
double rate_of(const Loop& loop) {
  using Clock = std::chrono::steady_clock;
  constexpr std::int64_t kRounds = 100'000;
  double best = 0;
  const auto end = Clock::now() + std::chrono::milliseconds(500);
  for (auto start = Clock::now(); loop.run != nullptr && start < end; start = Clock::now()) {
    loop.run(kRounds);
    best = std::max(best,
                    kRounds * loop.operations_per_round / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace

ByKind measure_peak(std::string_view isa) {
  const auto [floats, integers] = loops_for(isa);
  return {rate_of(floats), rate_of(integers)};
}

}  // namespace ulna::bench
