// try_part builder | MODEL BACKEND: uses one part of the library, and prints "works" or the refusal.

#include <iostream>
#include <ulna/builder.hpp>
#include <ulna/ulna.hpp>

namespace {

ulna::Model build() {
  ulna::ModelBuilder builder{21};
  return builder.build({{"y", builder.add("Relu", {builder.input("x", ulna::DType::Float32, {4})})}});
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const ulna::Program program =
        argc == 3 ? ulna::compile(ulna::load(argv[1]), {.backends = {argv[2]}}) : ulna::compile(build());
    std::vector<ulna::Tensor> inputs;
    for (const ulna::TensorInfo& input : program.inputs()) {
      std::vector<std::int64_t> shape;
      for (const ulna::Dimension& dimension : input.shape.value())
        shape.push_back(dimension.size < 0 ? 1 : dimension.size);
      inputs.emplace_back(input.dtype, shape);
    }
    std::cout << "works, and gives " << ulna::Runner(program).run(inputs).at(0).size() << " values\n";
  } catch (const ulna::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
