#include "backends/cpu/backend.hpp"

#include <unordered_map>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/context.hpp"

namespace ulna::cpu {
namespace {

constexpr std::array kFamilies = {
    attention_lowerings,       //
    axis_lowerings,            //
    conv_lowerings,            //
    detection_lowerings,       //
    elementwise_lowerings,     //
    fourier_lowerings,         //
    grid_sample_lowerings,     //
    indexing_lowerings,        //
    matmul_lowerings,          //
    movement_lowerings,        //
    norm_lowerings,            //
    pool_lowerings,            //
    quantize_lowerings,        //
    quantized_lstm_lowerings,  //
    recurrent_lowerings,       //
    resize_lowerings,          //
    selection_lowerings,       //
    series_lowerings,          //
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(Isa isa, const Options& options)
      : kernels_(kernels_for(isa, options.precision)), settings_{.winograd = options.winograd} {
    for (const auto family : kFamilies) {
      for (const OpLowering& entry : family()) table_.emplace(entry.kind, entry);
    }
  }

  std::string_view name() const override { return "cpu"; }

  Precision precision() const override {
    const Factors factors = kernels_.gemm_narrow.factors;
    return factors == Factors::Float16    ? Precision::Float16
           : factors == Factors::BFloat16 ? Precision::BFloat16
                                          : Precision::Float32;
  }

  std::string decline(const Graph& graph, const Node& node) const override {
    const auto found = table_.find(node.op.kind());
    return found != table_.end() ? found->second.decline(graph, node)
                                 : fmt::format("it has no kernel for {}", node.op.name());
  }

  void lower(Lowering& lowering, std::span<const NodeId> run) const override {
    const Context context{lowering, kernels_, settings_};
    for (const NodeId id : run) {
      if (lowering.is_open(id)) lower_if_attention(context, id);
    }
    for (const NodeId id : run) {
      if (lowering.is_open(id)) table_.at(lowering.node(id).op.kind()).lower(context, id);
    }
  }

 private:
  KernelSet kernels_;
  Settings settings_;
  std::unordered_map<const OpKind*, OpLowering> table_;
};

}  // namespace

std::unique_ptr<const Backend> make_backend(Isa isa, const Options& options) {
  return std::make_unique<const CpuBackend>(isa, options);
}

}  // namespace ulna::cpu
