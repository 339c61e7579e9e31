#include <random>

#include "cli/inputs.hpp"
#include "core/tensor_type.hpp"
#include "diagnosis/named_sizes.hpp"
#include "runtime/api.hpp"

namespace ulna::cli {
namespace {

/// Wide integers are mostly indices, lengths and masks, and must stay small. Only the name tells which.
void fill(Tensor& tensor, const TensorInfo& input, std::mt19937& random) {
  const std::string name = lower_case(input.name);
  const auto named = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const DType dtype = input.dtype;
  const bool mask = named("mask") && input.scales.empty();
  const bool segment = named("type") || named("segment");
  const bool position = named("position") && !tensor.shape().empty();

  for (Index i = 0; i < tensor.size(); ++i) {
    double value = 1;
    if (mask) {
      value = 1;
    } else if (is_float(dtype)) {
      value = std::uniform_real_distribution<double>()(random);
    } else if (is_8_bit_integer(dtype) || !input.scales.empty()) {
      value = static_cast<double>(std::uniform_int_distribution<Index>(lowest_of(dtype), highest_of(dtype))(random));
    } else if (dtype == DType::Bool || segment) {
      value = 0;
    } else if (position) {
      value = static_cast<double>(i % tensor.shape().back());
    }
    store_real(dtype, tensor.data(), i, value);
  }
}

void make_up_inputs(std::vector<Tensor>& tensors, const Options& options, const Model& model, const Program& program,
                    Notes& notes) {
  const EnforceLimits enforced(model.impl().budget);
  const diagnosis::NamedSizes sizes(model.inputs(options.entry), options, tensors);
  std::mt19937 random(0);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i]) continue;
    const TensorInfo& input = program.inputs()[i];
    require(input.shape.has_value(), "the model gives input {} no shape. Give it one with --shape, or a file with -i",
            quote(input.name));
    const Shape shape = sizes.shape_for(*input.shape);
    const bool guessed = std::ranges::any_of(*input.shape, [&](const Dimension& dimension) {
      return is_open(dimension, &dimension == input.shape->data()) && !sizes.sets(dimension);
    });
    tensors[i] = uninitialized_tensor(input.dtype, shape);
    fill(tensors[i], input, random);
    if (guessed) {
      notes.add(fmt::format("input {} {} was made up as {}. Choose its dynamic sizes with --shape", quote(input.name),
                            describe_shape(input), shape));
    }
  }
}

}  // namespace

void with_any_inputs(const Arguments& arguments, const Model& model, const Program& program, Notes& notes,
                     FunctionRef<void(const std::vector<Tensor>&)> use) {
  std::vector<Tensor> inputs = read_inputs(arguments, model, program, notes);
  const bool are_given = std::ranges::all_of(inputs, [](const Tensor& input) { return static_cast<bool>(input); });
  make_up_inputs(inputs, arguments.options, model, program, notes);
  try {
    use(inputs);
  } catch (const Error& error) {
    if (are_given) throw;
    fail("{} (with made-up inputs: give sizes with --shape, or files with -i)", error.what());
  }
}

}  // namespace ulna::cli
