#include "backends/reference/tflite/kernels.hpp"

#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/resize.hpp"

namespace ulna::reference::tflite {
namespace {

template <class T>
bool tries(bool (*run)(const T&, const Call&), const Op& op, const Call& call) {
  return op.is<T>() && run(*op.as<T>(), call);
}

}  // namespace

bool compute(const Op& op, const Call& call) {
  return tries(binary, op, call) || tries(clamp, op, call) || tries(convert, op, call) || tries(pool, op, call) ||
         tries(reduce, op, call) || tries(resize, op, call) || tries(softmax, op, call) || tries(unary, op, call);
}

}  // namespace ulna::reference::tflite
