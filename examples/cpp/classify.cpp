// Names what a photo shows, with a classifier that takes RGB bytes, such as the quantised MobileNet v2.
//
//   classify MODEL PHOTO LABELS

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <ulna/ulna.hpp>

ulna::Tensor read_photo(const char* path, const ulna::TensorInfo& input) {
  if (!input.shape || input.shape->size() != 4) throw std::runtime_error("the model does not take a picture");
  const auto height = static_cast<int>((*input.shape)[1].size);
  const auto width = static_cast<int>((*input.shape)[2].size);
  ulna::Tensor resized(ulna::DType::UInt8, {1, height, width, 3});

  int columns = 0;
  int rows = 0;
  stbi_uc* const pixels = stbi_load(path, &columns, &rows, nullptr, 3);
  if (pixels == nullptr) throw std::runtime_error(std::string(path) + ": " + stbi_failure_reason());
  stbir_resize_uint8(pixels, columns, rows, 0, resized.values<std::uint8_t>().data(), width, height, 0, 3);
  stbi_image_free(pixels);
  return resized;
}

std::string read_label(const char* path, std::ptrdiff_t line) {
  std::ifstream file(path);
  std::string label;
  for (; line >= 0; --line) {
    if (!std::getline(file, label)) throw std::runtime_error(std::string(path) + " is missing or too short");
  }
  return label;
}

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: classify MODEL PHOTO LABELS");
  const ulna::Program program = ulna::compile(ulna::load(argv[1]));
  ulna::Runner runner{program};
  const std::vector<ulna::Tensor> outputs = runner.run({read_photo(argv[2], program.inputs().at(0))});
  const auto scores = outputs.at(0).values<std::uint8_t>();
  std::cout << read_label(argv[3], std::ranges::max_element(scores) - scores.begin()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
