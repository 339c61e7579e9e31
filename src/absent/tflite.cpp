// Stands in for formats/tflite in a build with ULNA_TFLITE=OFF.
#include "formats/tflite/import.hpp"

namespace ulna::tflite {

ModelData import(const SharedBytes& /*bytes*/, const CustomOperators& /*custom_operators*/) {
  fail("this is a TFLite model, and this build of Ulna leaves that format out. Build it with ULNA_TFLITE=ON");
}

}  // namespace ulna::tflite
