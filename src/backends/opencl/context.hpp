// What each operator's lowering is given, and how a family of them lists its operators.
#pragma once

#include "backends/backend.hpp"
#include "backends/declines.hpp"
#include "backends/opencl/choice.hpp"
#include "backends/opencl/constants.hpp"

namespace ulna::opencl {

struct Settings {
  /// Whether products multiply float16.
  bool halves = false;
  bool winograd = true;
  bool tunes = false;
};

struct Context {
  Lowering& lowering;
  const Driver& driver;
  Constants& constants;
  const Settings& settings;
  /// By value: a float32 that lies in memory as float16. See Store.
  std::vector<bool>& is_narrowed;

  const DeviceFacts& facts() const { return driver.facts(); }
  const Graph& graph() const { return lowering.graph(); }
  const Node& node(NodeId id) const { return lowering.node(id); }
  const TensorType& type(ValueId id) const { return lowering.type(id); }
  Operands operands(NodeId id) const { return lowering.shaped().operands(id); }

  View dense(ValueId id) const;
  /// For a kernel that finds each row by STRIDE.
  View rows(ValueId id) const;
  /// What is made of constants, once for the Program.
  View packed(const WeightStore::Key& key, DType dtype, Index count, FunctionRef<void(std::byte*)> fill) const;
  /// What follows from shapes, and so lives only as long as the plan.
  template <class T>
  View table(const std::vector<T>& elements) const {
    return {.element = {dtype_of<T>()}, .memory = driver.upload(std::as_bytes(std::span(elements)))};
  }

  Choice only(const Launch& launch) const { return {driver, settings.tunes, launch}; }
  Choice best_of(int count, FunctionRef<Launch(int)> make) const { return {driver, settings.tunes, count, make}; }

  /// Adds a step. `name` is a literal, and `scratch` the bytes that its launches pass to each other.
  void add(std::string_view name, std::vector<NodeId> nodes, std::vector<Choice> choices, Index scratch = 0) const;
  void add(std::string_view name, std::vector<NodeId> nodes, Choice choice) const;
  void add(std::string_view name, std::vector<NodeId> nodes, const Launch& launch) const {
    add(name, std::move(nodes), only(launch));
  }
};

struct OpLowering {
  const OpKind* kind;
  /// As Backend::decline.
  std::string (*decline)(const DeviceFacts& facts, const Graph& graph, const Node& node);
  /// Adds the node's step, and may take followers into it.
  void (*lower)(const Context& context, NodeId id);
};

/// Whether kernels compute on it in float: a float of up to 32 bits, or a quantised activation.
bool computes_as_float(const Element& element);

/// Declines unless that holds for input 0 and output 0.
std::string decline_unless_reals(const DeviceFacts& facts, const Graph& graph, const Node& node);

inline std::string take_any(const DeviceFacts& /*facts*/, const Graph& /*graph*/, const Node& /*node*/) { return {}; }

}  // namespace ulna::opencl
