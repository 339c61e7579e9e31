#pragma once

#include "backends/backend.hpp"

namespace ulna::reference {

/// The plainest loops, one step to a node. It takes every operator, and empty tensors too.
class ReferenceBackend final : public Backend {
 public:
  std::string_view name() const override { return "ref"; }
  std::string decline(const Graph& /*graph*/, const Node& /*node*/) const override { return {}; }
  void lower(Lowering& lowering, std::span<const NodeId> run) const override;
};

}  // namespace ulna::reference
