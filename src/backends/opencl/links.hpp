// The statement that computes one elementwise node in the hook of kernels/store.cl.
#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

/// Whether the node is an elementwise one that a Store can compute.
bool has_link(const DeviceFacts& facts, const Graph& graph, const Node& node);

/// Its statement may reach FAULT.
bool divides_integers(const Graph& graph, const Node& node);

/// An element as it is stored, and the name whose macros decode it.
struct Term {
  std::string name;
  std::string stored;

  std::string value() const { return fmt::format("DECODE({}, {})", name, stored); }
  std::string steps() const { return fmt::format("STEPS_OF({}, {})", name, stored); }
};

/// What the hook's statements take from the host.
struct HookArguments {
  std::vector<std::pair<std::string, View>> inputs;
  std::vector<std::pair<std::string, Numbers>> numbers;

  /// These add one, and give its name.
  std::string input(const View& view) {
    return inputs.emplace_back(fmt::format("operand{}", inputs.size()), view).first;
  }
  std::string number(const Numbers& values) {
    return numbers.emplace_back(fmt::format("number{}", numbers.size()), values).first;
  }
};

/// Declares `name` as the node's result. `terms` are its inputs.
std::string link_statement(const Context& context, const Node& node, const std::string& name,
                           std::span<const Term> terms, HookArguments& arguments);

}  // namespace ulna::opencl
