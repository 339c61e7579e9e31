#include <algorithm>
#include <numeric>

#include "backends/cpu/isa.hpp"
#include "cli/commands.hpp"
#include "cli/compile.hpp"
#include "cli/inputs.hpp"
#include "core/os/processor.hpp"
#include "diagnosis/times.hpp"
#include "reports/html.hpp"
#include "reports/json.hpp"

namespace ulna::cli {
namespace {

using diagnosis::sum_of_ms;
using Node = Profile::Node;

constexpr int kNodesShown = 20;
constexpr std::size_t kMostListed = 6;

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

template <class Item, class Describe>
std::string listed(const std::vector<Item>& items, const Describe& describe) {
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), kMostListed); ++i)
    text += (i > 0 ? ", " : "") + describe(items[i]);
  return items.size() > kMostListed ? fmt::format("{} and {} more", text, items.size() - kMostListed) : text;
}

void print_summary(const Program& program, const Profile& profile) {
  fmt::print("run     {:.4g} ms, the median of {}; its {} add up to {:.4g} ms\n", profile.median_ms, profile.runs,
             counted(profile.nodes.size(), "node"), sum_of_ms(profile));
  fmt::print("load    {}\n", listed(profile.phases, [](const Profile::Phase& phase) {
               return fmt::format("{} {:.1f} ms", phase.name, phase.ms);
             }));
  for (const Profile::Limits& limits : profile.limits) {
    const std::string hardware = limits.backend != "cpu"
                                     ? program.device()
                                     : fmt::format("{}, {}, {}", os::cpu_name(), cpu::name_of(cpu::chosen_isa()),
                                                   counted(program.threads(), "thread"));
    fmt::print(
        "{:7} {}\n        reaches {:.0f} GFLOP/s{}, and {:.0f} GB/s on {} to {:.0f} GB/s on {}\n", limits.backend,
        printable(hardware), limits.float_gflops,
        limits.int8_gflops > 0 ? fmt::format(" ({:.0f} on int8)", limits.int8_gflops) : "",
        limits.bandwidths.front().gigabytes_per_second, describe_bytes(limits.bandwidths.front().working_set_bytes),
        limits.bandwidths.back().gigabytes_per_second, describe_bytes(limits.bandwidths.back().working_set_bytes));
  }
}

void print_node(const Node& node, double all_ms) {
  const std::string limit = node.least_ms > 0 ? fmt::format("{:.0f}% {:9}", percent(node.least_ms, node.ms),
                                                            node.is_memory_bound ? "bandwidth" : "compute")
                                              : "";
  fmt::print("{:9.4f} {:5.1f}% {:>8} {:>10} {:>15}  {:7}  {}: {}{}\n", node.ms, percent(node.ms, all_ms),
             describe_count(node.flops), describe_bytes(node.bytes), limit, node.backend, node.kernel, node.op,
             node.calls > 1 ? fmt::format(", {} calls", node.calls) : "");
  const auto type = [](const TensorInfo& info) {
    return fmt::format("{} {}", name_of(info.dtype), describe_shape(info));
  };
  const auto source = [](const GraphInfo::Source& each) {
    return fmt::format("{} ({})", quote_briefly(each.name), printable(each.op));
  };
  fmt::print("{:18}{}\n", "", node.sources.empty() ? quote_briefly(node.name) : listed(node.sources, source));
  fmt::print("{:18}{} -> {}{}{}\n", "", listed(node.inputs, type), listed(node.outputs, type),
             node.attributes.empty() ? "" : "; ", node.attributes);
}

void print_slowest(const Profile& profile, int most) {
  std::vector<const Node*> nodes;
  nodes.reserve(profile.nodes.size());
  for (const Node& node : profile.nodes) nodes.push_back(&node);
  std::ranges::stable_sort(nodes, std::greater<>(), &Node::ms);
  const std::size_t shown = std::min<std::size_t>(nodes.size(), most);
  fmt::print("\n{:>9} {:>6} {:>8} {:>10} {:>15}  {:7}  {}\n", "ms", "share", "FLOPs", "bytes", "of the limit ",
             "backend", "kernel: operators");
  const double all_ms = sum_of_ms(profile);
  for (std::size_t i = 0; i < shown; ++i) print_node(*nodes[i], all_ms);
  if (shown < nodes.size()) fmt::print("and {} more; --top {} shows all\n", nodes.size() - shown, nodes.size());
}

/// Totals for the nodes that `labels_of` gives a like label. The slowest group is first, and names its slowest node.
void print_groups(const Profile& profile, std::string_view title,
                  FunctionRef<std::vector<std::string>(const Node&)> labels_of) {
  std::map<std::string, std::vector<const Node*>> members;
  for (const Node& node : profile.nodes) {
    for (const std::string& label : labels_of(node)) members[label].push_back(&node);
  }
  std::multimap<double, std::string, std::greater<>> lines;
  for (const auto& [label, nodes] : members) {
    const double ms =
        std::accumulate(nodes.begin(), nodes.end(), 0.0, [](double sum, const Node* node) { return sum + node->ms; });
    lines.emplace(ms,
                  fmt::format("{:5} x {}, {} {}", nodes.size(), printable(label), nodes.size() > 1 ? "such as" : "at",
                              quote_briefly(std::ranges::max(nodes, {}, &Node::ms)->name)));
  }
  if (!lines.empty()) fmt::print("\n{}:\n", title);
  for (const auto& [ms, line] : lines) fmt::print("{:9.4f} {:5.1f}% {}\n", ms, percent(ms, sum_of_ms(profile)), line);
}

void print(const Program& program, const Profile& profile, int most) {
  using Labels = std::vector<std::string>;
  print_summary(program, profile);
  print_slowest(profile, most);
  print_groups(profile, "by kernel", [](const Node& node) { return Labels{node.backend + ": " + node.kernel}; });
  print_groups(profile, "fallbacks", [](const Node& node) {
    return node.fallback_reason.empty()
               ? Labels()
               : Labels{fmt::format("{} on {} ({})", node.op, node.backend, node.fallback_reason)};
  });
  print_groups(profile, "declined fusions", [](const Node& node) {
    Labels labels;
    for (const auto& [name, op, fusion, reason] : node.declined)
      labels.push_back(fmt::format("{} {} ({})", op, fusion, reason));
    return labels;
  });
}

}  // namespace

void profile(const Arguments& arguments) {
  Notes notes;
  const Model model = load(arguments.model, arguments.load);
  const Program program = compile_as_asked(model, arguments, notes);
  Profile result;
  with_any_inputs(arguments, model, program, notes, [&](const std::vector<Tensor>& inputs) {
    result = ulna::profile(program, inputs, arguments.seconds);
  });
  if (arguments.trace) write_text(*arguments.trace, reports::to_trace(result));
  if (arguments.html) {
    const reports::Page page = reports::to_html(program, result);
    write_text(*arguments.html, page.html);
    if (!page.problem.empty()) notes.add(page.problem);
  }
  note_fallbacks(program, notes);
  note_cache_problem(program, notes);
  notes.print();
  if (arguments.json) {
    fmt::print("{}\n", reports::to_json(program, result));
  } else {
    print(program, result, arguments.top.value_or(kNodesShown));
  }
}

}  // namespace ulna::cli
