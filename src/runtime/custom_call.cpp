#include "graph/ops/custom.hpp"
#include "runtime/host.hpp"

namespace ulna {

void run_custom(const HostCall& call) {
  const Custom& op = *call.node.op.as<Custom>();
  std::vector<Tensor> inputs(call.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!call.has(i)) continue;
    const Box& box = call.input(i);
    require(box.is_tensor(), "input {} is not a tensor", i);
    inputs[i] = Tensor::view(box.dtype, box.shape.to_vector(), const_cast<std::byte*>(box.data));
  }
  const std::vector<Tensor> results = op.functions.run(op.inferred, inputs);
  require(results.size() == call.outputs.size(), "its run function gives {} outputs, but the node has {}",
          results.size(), call.outputs.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    require(static_cast<bool>(results[i]), "its run function gives no tensor for output {}", i);
    const TensorType& wanted = call.graph.type(call.node.outputs[i]);
    const TensorType given(results[i].dtype(), results[i].shape());
    require(given.dtype == wanted.dtype && (!wanted.ranked || may_equal(given.shape, wanted.shape)),
            "its run function gives output {} as {}, but the graph expects {}. If that is right, say so in its infer "
            "function",
            i, given, wanted);
    call.output(i) = Box::borrow(results[i]).copy(call.pool);
  }
}

}  // namespace ulna
