#include "core/os/arm_features.hpp"

#include <sys/auxv.h>

namespace ulna::os {

ArmFeatures arm_features() {
#if defined(__aarch64__)
  // HWCAP2_I8MM and HWCAP2_BF16, which older headers lack.
  constexpr unsigned kI8mm = 1 << 13;
  constexpr unsigned kBf16 = 1 << 14;
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .fp16 = (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0,
          .i8mm = (getauxval(AT_HWCAP2) & kI8mm) != 0,
          .bf16 = (getauxval(AT_HWCAP2) & kBf16) != 0};
#else
  return {};
#endif
}

}  // namespace ulna::os
