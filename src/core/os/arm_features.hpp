#pragma once

namespace ulna::os {

/// The extensions of NEON that every core here has. All are false on other architectures.
struct ArmFeatures {
  bool dotprod = false;
  bool fp16 = false;
  bool i8mm = false;
  bool bf16 = false;
};

ArmFeatures arm_features();

}  // namespace ulna::os
