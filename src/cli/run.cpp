#include <fmt/core.h>

#include "cli/classes.hpp"
#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"

namespace ulna::cli {

void run(const Arguments& arguments) {
  constexpr int kDefaultTop = 5;
  Notes notes;
  const Model model = load(arguments.model);
  const auto labels = arguments.labels ? read_labels(*arguments.labels) : std::vector<std::string>();
  const Program program = compile_as_asked(model, arguments, notes);
  note_fallbacks(program, notes);
  const std::vector<Tensor> inputs = read_inputs(arguments, model, program, notes);
  require_all_inputs(inputs, program);
  const std::vector<Tensor> outputs = Runner(program).run(inputs);
  note_cache_problem(program, notes);

  std::string report;
  if (arguments.labels || arguments.top) {
    report = describe_top_classes(outputs, program.outputs(), labels, arguments.top.value_or(kDefaultTop), notes);
  } else if (!arguments.output_folder) {
    report = summarize_outputs(outputs, program.outputs());
  }
  if (arguments.output_folder) write_outputs(*arguments.output_folder, outputs, notes);
  notes.print();
  fmt::print("{}", report);
}

}  // namespace ulna::cli
