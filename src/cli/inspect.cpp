#include <cerrno>
#include <cstring>
#include <fstream>

#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "cli/imported_graph.hpp"
#include "cli/reports.hpp"
#include "core/error.hpp"

namespace ulna::cli {
namespace {

void print_tensors(std::string_view title, const std::vector<TensorInfo>& tensors) {
  fmt::print("{}:\n", title);
  for (const TensorInfo& tensor : tensors) {
    fmt::print("  {}  {} {}{}{}\n", quote(tensor.name), name_of(tensor.dtype), describe_shape(tensor),
               tensor.scales.empty() ? "" : ", ", describe_quantization(tensor));
  }
}

void print(const InspectReport& report) {
  fmt::print("format: {}\nentries:", report.format);
  for (const std::string& entry : report.entries) fmt::print(" {}", quote(entry));
  fmt::print("\n");
  print_tensors("inputs", report.inputs);
  print_tensors("outputs", report.outputs);
  if (!report.metadata.empty()) fmt::print("metadata:\n");
  for (const auto& [key, size] : report.metadata) fmt::print("  {}  {}\n", quote(key), counted(size, "byte"));
  fmt::print("operators:\n");
  for (const auto& [op, count] : report.operators) fmt::print("  {:5}  {}\n", count, printable(op));
  if (!report.nodes) return;
  fmt::print("placement: {}\n", describe_placement(*report.nodes));
  for (const NodeInfo& node : *report.nodes) {
    if (node.fallback_reason.empty()) continue;
    fmt::print("  {} ({}) fell back to {}: {}\n", quote(node.name), node.op, node.backend,
               printable(node.fallback_reason));
  }
}

}  // namespace

void inspect(const Arguments& arguments) {
  Notes notes;
  const Model model = load(arguments.model);
  const std::string& entry = arguments.options.entry;
  InspectReport report;
  report.format = model.format();
  report.entries = model.entries();
  report.inputs = model.inputs(entry);
  report.outputs = model.outputs(entry);
  for (const auto& [key, value] : model.metadata()) report.metadata[key] = value.size();
  report.operators = count_operators(model, entry);
  try {
    const Program program = compile_as_asked(model, arguments, notes);
    report.inputs = program.inputs();
    report.outputs = program.outputs();
    report.nodes = program.nodes();
  } catch (const Error& error) {
    report.error = error.what();
  }

  if (arguments.dot) {
    std::ofstream file(*arguments.dot);
    if (!(file << to_dot(model, entry)).flush())
      fail("cannot write {}: {}", quote(*arguments.dot), std::strerror(errno));
  }
  if (arguments.json) {
    fmt::print("{}\n", to_json(report));
  } else {
    print(report);
  }
  flush_output();
  if (!report.nodes) throw Error(report.error);
  notes.print();
}

}  // namespace ulna::cli
