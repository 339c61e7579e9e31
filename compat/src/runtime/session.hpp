// Running a loaded network in the caller's buffers.
#pragma once

#include <mutex>

#include "runtime/compiled.hpp"

namespace ulna::compat {

/// The caller's memory for one of a network's inputs or outputs.
struct Buffer {
  bool operator==(const Buffer&) const = default;

  /// Among the Ports.
  std::size_t port = 0;
  void* data = nullptr;
  std::size_t bytes = 0;
  bool is_given = false;
};

/// A network's inputs, or its outputs.
struct Side {
  /// Throws InvalidArgumentException if no Port has the id, or if the tensor does not fit it.
  Buffer buffer_of(armnn::LayerBindingId binding, const armnn::TensorInfo& info, const void* data) const;
  std::size_t port_of(armnn::LayerBindingId binding) const;

  bool is_output;
  const std::vector<Port>& ports;
  std::map<unsigned, Buffer> imported = {};
  unsigned next_id = 0;
};

/// What all runs of a network share.
struct LoadedNetwork {
  explicit LoadedNetwork(Compiled network) : compiled(std::move(network)) {}

  const Compiled compiled;
  /// Guards the imported buffers and the callback.
  std::mutex mutex;
  Side inputs{false, compiled.inputs}, outputs{true, compiled.outputs};
  armnn::DebugCallbackFunction callback;
};

/// EnqueueWorkload has one for each network. A run in the buffers of the one before allocates nothing.
class Session final : public armnn::IWorkingMemHandle {
 public:
  Session(armnn::NetworkId id, std::shared_ptr<LoadedNetwork> network) : id_(id), network_(std::move(network)) {}

  armnn::NetworkId GetNetworkId() override { return id_; }
  void Allocate() override;
  void Free() override;
  bool IsAllocated() override;

  LoadedNetwork& network() const { return *network_; }
  const std::shared_ptr<LoadedNetwork>& shared_network() const { return network_; }

  armnn::Status run(const armnn::InputTensors& inputs, const armnn::OutputTensors& outputs,
                    const std::vector<unsigned>& imported_inputs, const std::vector<unsigned>& imported_outputs);

 private:
  struct Bound {
    std::vector<Buffer> buffers;
    std::vector<Tensor> tensors;
  };

  template <class Tensors>
  void bind(const Side& side, const Tensors& given, const std::vector<unsigned>& imported, Bound& bound);
  void deliver_outputs();

  armnn::NetworkId id_;
  std::shared_ptr<LoadedNetwork> network_;
  /// A debug callback may ask the handle about itself.
  std::recursive_mutex mutex_;
  std::optional<Runner> runner_;
  Bound inputs_, outputs_;
};

}  // namespace ulna::compat
