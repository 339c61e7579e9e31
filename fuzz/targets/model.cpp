// Any bytes as a model. The seeds decide whether they are most like a .tflite, .onnx or .armnn file.
#include <cstddef>

#include "arm_nn.hpp"
#include "exercise.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ulna::fuzz::exercise({data, size});
  ulna::fuzz::exercise_arm_nn({data, size});
  return 0;
}
