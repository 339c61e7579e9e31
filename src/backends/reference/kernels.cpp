#include "backends/reference/kernels.hpp"

#include <unordered_map>

#include "backends/reference/families.hpp"
#include "backends/reference/tflite/kernels.hpp"
#include "core/budget.hpp"

namespace ulna::reference {
namespace {

constexpr std::array kFamilies = {
    attention_kernels, binary_kernels,    conv_kernels,      detection_kernels, fixed_point_kernels,
    indexing_kernels,  matmul_kernels,    movement_kernels,  norm_kernels,      numeric_kernels,
    pool_kernels,      quantize_kernels,  recurrent_kernels, reduce_kernels,    resize_kernels,
    sampling_kernels,  selection_kernels, unary_kernels,     view_kernels,
};

const Kernel& kernel_for(const Op& op) {
  static const auto table = [] {
    std::unordered_map<const OpKind*, Kernel> all;
    for (const auto family : kFamilies) {
      for (const Kernel& kernel : family()) all.emplace(kernel.kind, kernel);
    }
    return all;
  }();
  const auto found = table.find(op.kind());
  if (found == table.end()) unsupported("{} has no reference kernel", op.name());
  return found->second;
}

}  // namespace

void compute(const Op& op, const Call& call) {
  for (int i = 0; i < call.output_count(); ++i) {
    if (call.output(i).size() == 0) continue;
    check_room(call.output(i).size(), sizeof(double));  // Most kernels work out their results as doubles.
    if (call.arithmetic() != Arithmetic::Tflite || !tflite::compute(op, call)) kernel_for(op).run(op, call);
    return;
  }
}

std::vector<Tensor> evaluate(const Op& op, Arithmetic arithmetic, std::span<const Operand> inputs,
                             std::span<const TensorType* const> outputs) {
  std::vector<Operand> aligned(inputs.begin(), inputs.end());
  std::vector<Tensor> copies;
  for (Operand& input : aligned) {
    if (input.type == nullptr || is_aligned(input.data, input.type->dtype)) continue;
    Tensor& copy = copies.emplace_back(uninitialized_tensor(input.type->dtype, input.type->shape));
    input.data = std::memcpy(copy.data(), input.data, copy.byte_size());
  }
  std::vector<Tensor> tensors;
  std::vector<Result> results;
  for (const TensorType* type : outputs) {
    results.push_back({type, tensors.emplace_back(uninitialized_tensor(type->dtype, type->shape)).data()});
  }
  compute(op, Call(aligned, results, arithmetic));
  return tensors;
}

}  // namespace ulna::reference
