#include "core/os/arm_features.hpp"

#include <sys/auxv.h>

namespace ulna::os {

ArmFeatures arm_features() {
#if defined(__aarch64__)
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .fp16 = (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0,
          .i8mm = (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0,
          .bf16 = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0};
#else
  return {};
#endif
}

}  // namespace ulna::os
