#include "formats/tflite/custom.hpp"

#include "formats/tflite/named_options.hpp"
#include "formats/tflite/tensors.hpp"
#include "graph/ops/custom.hpp"

namespace ulna::tflite {

Values import_custom(Scope& scope, const schema::Operator& op, const CustomOperator& functions, std::string name,
                     const Values& inputs) {
  const std::span<const std::byte> options = scope.file().custom_options(op);
  Attributes attributes = read_named_options(scope.file(), op).value_or(Attributes{});
  attributes.insert_or_assign("custom_options",
                              scope.file().copy({reinterpret_cast<const char*>(options.data()), options.size()}));
  std::vector<TensorType> outputs;
  for (Index i = 0; i < length_of(op.outputs()); ++i) {
    const Index index = op.outputs()->Get(i);
    const schema::Tensor& tensor = scope.tensor(index);
    // The converter knows nothing of the operator, and then often leaves the shape empty.
    const bool is_declared = length_of(tensor.shape()) > 0 || tensor.has_rank();
    const TensorType guess = guess_custom_output(scope.builder(), inputs);
    TensorType& type = outputs.emplace_back(scope.element(index), is_declared ? shape_of(tensor) : guess.shape);
    type.ranked = is_declared || guess.ranked;
  }
  return add_custom(scope.builder(), functions, {std::move(name), std::move(attributes), inputs, std::move(outputs)});
}

}  // namespace ulna::tflite
