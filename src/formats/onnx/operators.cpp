#include "formats/onnx/operators.hpp"

#include "formats/onnx/import.hpp"

namespace ulna::onnx {
namespace {

constexpr std::array kFamilies = {
    attention_operators, block_weight_operators, control_operators,      conv_operators,
    einsum_operators,    elementwise_operators,  feature_operators,      fused_attention_operators,
    indexing_operators,  matmul_operators,       movement_operators,     norm_operators,
    pool_operators,      qlinear_operators,      quantization_operators, random_operators,
    recurrent_operators, reduce_operators,       resize_operators,       sampling_operators,
    sequence_operators,  signal_operators,
};

const auto& table() {
  static const auto by_domain_and_name = [] {
    std::map<std::pair<std::string_view, std::string_view>, Operator> all;
    for (const auto family : kFamilies) {
      for (const Operator& op : family()) all.emplace(std::pair(op.domain, op.name), op);
    }
    return all;
  }();
  return by_domain_and_name;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const auto found = table().find({domain, name});
  return found == table().end() ? nullptr : &found->second;
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const auto& [key, op] : table()) names.push_back(qualified_name(op.domain, op.name));
  return names;
}

}  // namespace ulna::onnx
