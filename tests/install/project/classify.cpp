// classify MODEL INPUT.npy prints the best class.

#include <algorithm>
#include <iostream>
#include <ulna/ulna.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    ulna::Runner runner{ulna::compile(ulna::load(argv[1]))};
    const ulna::Tensor output = runner.run({ulna::read_npy(argv[2])}).at(0);
    const auto scores = output.values<float>();
    std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';
  } catch (const ulna::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
