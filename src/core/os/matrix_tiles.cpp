#include "core/os/matrix_tiles.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace ulna::os {

bool request_matrix_tiles() {
#if defined(__x86_64__)
  // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older headers lack.
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

}  // namespace ulna::os
