#include "graph/ops/control.hpp"

#include "graph/graph.hpp"

namespace ulna {
namespace {

const TensorType& output_type(const Graph& body, Index index) { return body.type(body.outputs()[index]); }

/// Gives an output what its two possible types have in common.
void set_either(Inference& io, int output, const TensorType& a, const TensorType& b) {
  if (!io.output(output).is_tensor() || !a.ranked || !b.ranked || a.rank() != b.rank()) return;
  Shape shape = a.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_known(shape[axis]) || shape[axis] != b.shape[axis]) shape[axis] = unknown_dim();
  }
  io.set_shape(output, shape);
}

}  // namespace

void If::infer(Inference& io) const {
  require(io.type(0).is_tensor(), "the condition is {}", io.type(0));
  for (const Graph* branch : {&io.body(0), &io.body(1)}) {
    require(std::ssize(branch->inputs()) == io.count() - 1 && std::ssize(branch->outputs()) == io.output_count(),
            "a branch has {} inputs and {} outputs, but the node gives {} and takes {}", branch->inputs().size(),
            branch->outputs().size(), io.count() - 1, io.output_count());
  }
  for (int i = 0; i < io.output_count(); ++i) set_either(io, i, output_type(io.body(0), i), output_type(io.body(1), i));
}

void Loop::infer(Inference& io) const {
  const Graph& body = io.body(0);
  require(carried >= 0 && io.count() >= 2 + carried && io.output_count() >= carried &&
              std::ssize(body.inputs()) == io.count() && std::ssize(body.outputs()) == io.output_count() + 1,
          "the body has {} inputs and {} outputs, which do not fit {} carried values", body.inputs().size(),
          body.outputs().size(), carried);
  for (int i = 0; i < io.output_count(); ++i) {
    const TensorType& result = output_type(body, i + 1);
    if (i < carried) {
      set_either(io, i, io.type(2 + i), result);
    } else if (result.ranked) {
      io.set_shape(i, unknown_shape(result.rank() + 1));
    }
  }
}

void ReadState::infer(Inference& io) const {
  if (rank >= 0) io.set_shape(unknown_shape(rank));
}

void WriteState::infer(Inference& io) const {
  require(io.type(0).is_tensor(), "a variable cannot hold {}", io.type(0));
}

}  // namespace ulna
