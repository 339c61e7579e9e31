#include "cli/compile.hpp"

#include <algorithm>

#include "cli/progress.hpp"
#include "core/error.hpp"
#include "core/os/descriptor.hpp"
#include "reports/json.hpp"
#include "runtime/warnings.hpp"

namespace ulna::cli {

Program compile_as_asked(const Model& model, const Arguments& arguments, Notes& notes) {
  Options options = arguments.options;
  if (os::is_standard_error_a_terminal()) options.opencl.progress = show_progress;
  Program program = compile(model, options);
  if (const std::string missing = program.missing_backends(); !missing.empty())
    notes.add("a listed backend is not available: " + missing);
  const opencl::Options& asked = options.opencl;
  if (std::ranges::count(options.backends, "opencl") == 0 &&
      (!asked.device.empty() || !asked.library.empty() || asked.profile != opencl::Profile::Automatic || asked.tune)) {
    notes.add("the options for OpenCL have no effect without --backend opencl");
  }
  if (program.precision() != arguments.options.precision)
    notes.add("--precision has no effect, since the hardware cannot multiply in that type. Floats stay fp32");
  return program;
}

std::string describe_placement(const std::vector<NodeInfo>& nodes) {
  std::string text;
  for (const auto& [backend, count] : reports::count_by_backend(nodes)) {
    text +=
        fmt::format("{}{} on {}", text.empty() ? "" : ", ", counted(static_cast<std::size_t>(count), "node"), backend);
  }
  return text.empty() ? "no nodes" : text;
}

void note_cache_problem(const Program& program, Notes& notes) {
  if (const std::string problem = program.cache_problem(); !problem.empty()) {
    notes.add("--cache keeps nothing more: " + problem);
  }
}

void note_fallbacks(const Program& program, Notes& notes) {
  if (const std::string summary = summarize_fallbacks(program.nodes()); !summary.empty())
    notes.add(printable(summary) + "; `ulna inspect` lists them all");
}

}  // namespace ulna::cli
