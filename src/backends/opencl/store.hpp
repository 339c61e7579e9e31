// The host's side of kernels/store.cl: how a kernel's results reach memory.
#pragma once

#include "backends/opencl/links.hpp"

namespace ulna::opencl {

/// A node's output, after all the elementwise followers that its kernel can take over.
///
/// Under float16 precision, a float32 that only convolutions and their like read is stored as float16.
class Store {
 public:
  /// For the kernel that computes the node's first output.
  Store(const Context& context, NodeId id);
  /// For a kernel that leaves even the node itself, an elementwise one, to the hook.
  static Store of_elementwise(const Context& context, NodeId id);
  /// With no followers.
  explicit Store(const View& y);

  /// The node and its followers.
  const std::vector<NodeId>& nodes() const { return nodes_; }

  /// Adds the parameters STORE, and defines LANES, which must divide the output's last axis.
  void add_to(Launch& launch, int lanes) const;

 private:
  class Linker;
  Store() = default;

  struct Link {
    std::string name;
    View type;
  };
  std::vector<NodeId> nodes_;
  View result_;
  View y_;
  HookArguments arguments_;
  std::vector<Link> links_;
  std::string fetches_;
  std::string statements_;
  /// The node that may divide an integer by zero.
  const Node* watched_ = nullptr;
};

}  // namespace ulna::opencl
