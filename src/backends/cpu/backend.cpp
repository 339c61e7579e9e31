#include "backends/cpu/backend.hpp"

namespace ulna::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string_view name() const override { return "cpu"; }
  std::string decline(const Graph& /*graph*/, const Node& node) const override {
    return fmt::format("it has no kernel for {}", node.op.name());
  }
  void lower(Lowering& /*lowering*/, std::span<const NodeId> /*run*/) const override {}
};

}  // namespace

std::unique_ptr<const Backend> make_backend(Isa /*isa*/) { return std::make_unique<const CpuBackend>(); }

}  // namespace ulna::cpu
