#include "cli/states.hpp"

#include "cli/fit.hpp"
#include "cli/values.hpp"
#include "core/dtype.hpp"

namespace ulna::cli {
namespace {

/// The places of the output and the input. Names may hold "=", so every pair is tried.
std::pair<std::size_t, std::size_t> find_pair(const std::string& word, const Program& program) {
  for (std::size_t output = 0; output < program.outputs().size(); ++output) {
    for (std::size_t input = 0; input < program.inputs().size(); ++input) {
      if (word == program.outputs()[output].name + '=' + program.inputs()[input].name) return {output, input};
    }
  }
  fail("--state {} is not OUTPUT=INPUT. The outputs are {}, and the inputs are {}", quote(word),
       list_names(program.outputs()), list_names(program.inputs()));
}

}  // namespace

States::States(const std::vector<std::string>& words, const Program& program) : program_(program) {
  for (const std::string& word : words) {
    const auto [output, input] = find_pair(word, program);
    const TensorInfo& from = program.outputs()[output];
    const TensorInfo& to = program.inputs()[input];
    require(from.dtype == to.dtype, "--state {}: the output is {}, but the input takes {}", quote(word), from.dtype,
            to.dtype);
    require(output_for_input_.emplace(input, output).second, "--state feeds input {} twice", quote(to.name));
  }
}

bool States::has_output(std::size_t output) const {
  return std::ranges::any_of(output_for_input_, [&](const auto& link) { return link.second == output; });
}

void States::require_no_state(std::size_t input, std::string_view what) const {
  require(!output_for_input_.contains(input), "input {} takes {}, so --state cannot feed it",
          quote(program_.inputs()[input].name), what);
}

void States::start(std::vector<Tensor>& inputs, Notes& notes) const {
  for (const auto& [i, output] : output_for_input_) {
    if (inputs[i]) continue;
    const TensorInfo& input = program_.inputs()[i];
    require(input.shape.has_value(), "the model gives state {} no shape. Give it one with --shape, or a file with -i",
            quote(input.name));
    const Shape shape = smallest_shape(input);
    inputs[i] = stored_values(std::vector<double>(static_cast<std::size_t>(element_count(shape))), shape, input);
    notes.add(fmt::format("state {} starts as zeros of {} {}", quote(input.name), input.dtype, shape));
  }
}

void States::carry(const std::vector<Tensor>& outputs, std::vector<Tensor>& inputs) const {
  for (const auto& [input, output] : output_for_input_) {
    const TensorInfo& from = program_.outputs()[output];
    const TensorInfo& to = program_.inputs()[input];
    const Tensor& state = outputs[output];
    // A converter gives each side of a quantised state a scale of its own.
    const bool same_scale = from.scales == to.scales && from.zero_points == to.zero_points;
    inputs[input] = same_scale ? state : stored_values(real_values(state, from), state.shape(), to);
  }
}

}  // namespace ulna::cli
