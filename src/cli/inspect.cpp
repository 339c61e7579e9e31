#include "diagnosis/inspect.hpp"

#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "reports/dot.hpp"
#include "reports/json.hpp"
#include "runtime/api.hpp"

namespace ulna::cli {
namespace {

void print_tensors(std::string_view title, const std::vector<TensorInfo>& tensors) {
  fmt::print("{}:\n", title);
  for (const TensorInfo& tensor : tensors) {
    fmt::print("  {}  {} {}{}{}\n", quote(tensor.name), name_of(tensor.dtype), describe_shape(tensor),
               tensor.scales.empty() ? "" : ", ", describe_quantization(tensor));
  }
}

void print_contents(const Model& model, const Inspection& inspection) {
  fmt::print("format: {}\nentries:\n", model.format());
  for (const std::string& entry : model.entries())
    fmt::print("  {}  takes {}; gives {}\n", quote(entry), list_names(model.inputs(entry)),
               list_names(model.outputs(entry)));
  print_tensors("inputs", inspection.inputs);
  print_tensors("outputs", inspection.outputs);
  if (!model.metadata().empty()) fmt::print("metadata:\n");
  for (const auto& [key, value] : model.metadata()) fmt::print("  {}  {}\n", quote(key), counted(value.size(), "byte"));
  fmt::print("operators:\n");
  for (const auto& [op, count] : inspection.operators) fmt::print("  {:5}  {}\n", count, printable(op));
  fmt::print("parameters: {}, in {}\n", describe_count(inspection.parameters),
             describe_bytes(inspection.parameter_bytes));
}

void print_memory(std::string_view title, const Inspection::Memory& memory) {
  if (memory.total() == 0) return;
  fmt::print("{}: {} (weights {}; for each caller arena {}, scratch {}, tensors {})\n", title,
             describe_bytes(memory.total()), describe_bytes(memory.weights), describe_bytes(memory.arena),
             describe_bytes(memory.scratch), describe_bytes(memory.tensors));
}

void print_needs(const Inspection& inspection) {
  fmt::print("placement: {}\n", describe_placement(inspection.nodes));
  for (const NodeInfo& node : inspection.nodes) {
    if (node.fallback_reason.empty()) continue;
    fmt::print("  {} ({}) fell back to {}: {}\n", quote(node.name), node.op, node.backend,
               printable(node.fallback_reason));
  }
  if (inspection.host.total() > 0) fmt::print("FLOPs: {} a run\n", describe_count(inspection.flops));
  print_memory("memory", inspection.host);
  print_memory("memory on the device", inspection.device);
  for (const std::string& caveat : inspection.caveats) fmt::print("  caveat: {}\n", printable(caveat));
}

}  // namespace

void inspect(const Arguments& arguments) {
  Notes notes;
  const Model model = load(arguments.model, arguments.load);
  std::optional<GraphInfo> optimized;
  const Inspection inspection = diagnosis::inspect(model, arguments.options, [&] {
    Program program = compile_as_asked(model, arguments, notes);
    if (arguments.dot_optimized) optimized = graph_of(program);
    return program;
  });
  if (arguments.dot) write_text(*arguments.dot, reports::to_dot(graph_of(model, arguments.options.entry)));
  if (arguments.dot_optimized && optimized) write_text(*arguments.dot_optimized, reports::to_dot(*optimized));
  if (arguments.json) {
    fmt::print("{}\n", reports::to_json(model, inspection));
  } else {
    print_contents(model, inspection);
    if (inspection.obstacles.empty()) print_needs(inspection);
  }
  flush_output();
  if (!inspection.obstacles.empty())
    throw Error(model.impl().prefix + list_obstacles(inspection.obstacles, inspection.obstacles.size()));
  notes.print();
}

}  // namespace ulna::cli
