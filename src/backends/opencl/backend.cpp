#include "backends/opencl/backend.hpp"

#include <unordered_map>

#include "backends/opencl/copy.hpp"
#include "backends/opencl/families.hpp"
#include "backends/opencl/step_launches.hpp"

namespace ulna::opencl {
namespace {

constexpr std::array kFamilies = {
    attention_lowerings,    //
    conv_lowerings,         //
    cumulative_lowerings,   //
    elementwise_lowerings,  //
    gather_lowerings,       //
    grid_sample_lowerings,  //
    growth_lowerings,       //
    matmul_lowerings,       //
    norm_lowerings,         //
    pool_lowerings,         //
    quantize_lowerings,     //
    recurrent_lowerings,    //
    reduce_lowerings,       //
    resize_lowerings,       //
    scatter_lowerings,      //
    softmax_lowerings,      //
    top_k_lowerings,        //
    transpose_lowerings,    //
};

class OpenClBackend final : public Backend, Accelerator {
 public:
  OpenClBackend(std::shared_ptr<const Driver> driver, const ulna::Options& options)
      : driver_(std::move(driver)),
        constants_(*driver_),
        settings_{.halves = options.precision == Precision::Float16,
                  .winograd = options.winograd,
                  .tunes = options.opencl.tune} {
    for (const auto family : kFamilies) {
      for (const OpLowering& entry : family()) table_.emplace(entry.kind, entry);
    }
  }

  std::string_view name() const override { return "opencl"; }
  Precision precision() const override { return settings_.halves ? Precision::Float16 : Precision::Float32; }
  const Accelerator* accelerator() const override { return this; }
  std::string device_name() const override { return driver_->facts().name; }
  std::string cache_problem() const override { return driver_->cache_problem(); }

  std::string decline(const Graph& graph, const Node& node) const override {
    const auto found = table_.find(node.op.kind());
    return found != table_.end() ? found->second.decline(driver_->facts(), graph, node)
                                 : fmt::format("it has no kernel for {}", node.op.name());
  }

  void lower(Lowering& lowering, std::span<const NodeId> run) const override {
    std::vector<bool> is_narrowed(lowering.graph().value_count());
    const Context context{lowering, *driver_, constants_, settings_, is_narrowed};
    const auto for_each_open = [&](FunctionRef<void(NodeId)> lower_node) {
      for (const NodeId id : run) {
        try {
          if (lowering.is_open(id)) lower_node(id);
        } catch (const Error& error) {
          fail("{}: {}", describe(lowering.node(id)), error.what());
        }
      }
    };
    for_each_open([&](NodeId id) { lower_if_attention(context, id); });
    for_each_open([&](NodeId id) { table_.at(lowering.node(id).op.kind()).lower(context, id); });
  }

 private:
  std::unique_ptr<DeviceQueue> make_queue() const override { return driver_->make_queue(); }
  /// Kernels take offsets as 32 bits of kDeviceAlignment.
  Index largest_allocation() const override {
    return std::min(driver_->facts().largest_allocation, kDeviceAlignment << 32);
  }
  std::shared_ptr<const DeviceMemory> allocate(Index bytes) const override { return driver_->allocate(bytes); }
  std::shared_ptr<const DeviceMemory> allocate_for_transfer(Index bytes) const override {
    return driver_->allocate_for_transfer(bytes);
  }
  std::shared_ptr<const DeviceMemory> upload(std::span<const std::byte> bytes) const override {
    return driver_->upload(bytes);
  }
  std::shared_ptr<const DeviceMemory> constant(std::span<const std::byte> bytes) const override {
    return constants_.as_is(bytes);
  }

  Step lower_copy(const ShapedGraph& shaped, const BlockCopy& copy) const override {
    std::vector<Choice> choices;
    choices.emplace_back(*driver_, settings_.tunes, copy_launch(shaped, copy));
    return make_step(*driver_, "copy", {copy.node}, std::move(choices));
  }

  void prepare(std::span<const Step> steps) const override {
    std::vector<const Choice*> choices;
    for (const Step& step : steps) {
      const auto* launches = dynamic_cast<const StepLaunches*>(step.device_kernel.get());
      if (launches == nullptr) continue;
      for (const Choice& choice : launches->choices()) choices.push_back(&choice);
    }
    std::vector<const KernelProgram*> programs;
    for (const Choice* choice : choices) choice->add_programs(programs);
    driver_->build(programs);
    for (const Choice* choice : choices) choice->settle(*driver_);
  }

  std::string describe_launches(const Step& step) const override {
    const auto* launches = dynamic_cast<const StepLaunches*>(step.device_kernel.get());
    if (launches == nullptr) return {};
    std::string text;
    for (const Choice& choice : launches->choices()) text += (text.empty() ? "" : "; ") + choice.describe();
    return text;
  }

  std::shared_ptr<const Driver> driver_;
  mutable Constants constants_;
  Settings settings_;
  std::unordered_map<const OpKind*, OpLowering> table_;
};

}  // namespace

std::unique_ptr<const Backend> make_backend(std::shared_ptr<const Driver> driver, const ulna::Options& options) {
  return std::make_unique<const OpenClBackend>(std::move(driver), options);
}

}  // namespace ulna::opencl
