// Stands in for formats/armnn in a build with ULNA_ARMNN=OFF.
#include "formats/armnn/import.hpp"

namespace ulna::armnn {

std::variant<ModelData, SharedBytes> import(const SharedBytes& /*bytes*/, const CustomOperators& /*custom_operators*/) {
  fail("this is an Arm NN network, and this build of Ulna leaves that format out. Build it with ULNA_ARMNN=ON");
}

}  // namespace ulna::armnn
