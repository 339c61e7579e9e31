#include "graph/ops/norm.hpp"

#include <cmath>

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"

namespace ulna::reference {
namespace {

/// Normalises input 0 within each of `sets` equal sets of elements, then applies the scale and the bias.
void normalize(const Call& call, Index sets, FunctionRef<Index(Index offset)> set_of, bool centres, float epsilon) {
  std::vector<double> values = call.reals(0);
  const Index size = std::ssize(values);
  const double count = static_cast<double>(size) / static_cast<double>(sets);
  if (centres) {
    std::vector<double> sums(sets);
    for (Index i = 0; i < size; ++i) sums[set_of(i)] += values[i];
    for (Index i = 0; i < size; ++i) values[i] -= sums[set_of(i)] / count;
  }
  std::vector<double> squares(sets);
  for (Index i = 0; i < size; ++i) squares[set_of(i)] += values[i] * values[i];
  for (Index i = 0; i < size; ++i) values[i] /= std::sqrt(squares[set_of(i)] / count + epsilon);
  for (const int input : {1, 2}) {
    if (!call.has(input)) continue;
    const std::vector<double> operand = call.reals(input);
    const Ints strides = broadcast_strides(call.shape(input), call.shape(0));
    for_each_position(call.shape(0), [&](const Ints& at, Index i) {
      values[i] = input == 1 ? values[i] * operand[dot(at, strides)] : values[i] + operand[dot(at, strides)];
    });
  }
  call.set_reals(values);
}

void norm(const Norm& op, const Call& call) {
  const Index rows = element_count(call.shape(0), 0, normalize_axis(op.axis, call.rank(0)));
  const Index length = call.type(0).size() / rows;
  normalize(call, rows, [&](Index i) { return i / length; }, op.kind == Norm::Kind::Layer, op.epsilon);
}

void group_norm(const GroupNorm& op, const Call& call) {
  const Index batch = call.shape(0)[0];
  const Index channels = call.shape(0).back();
  const Index groups = op.groups == 0 ? channels : op.groups;
  const Index sample = call.type(0).size() / batch;
  const auto set_of = [&](Index i) { return i / sample * groups + i % channels / (channels / groups); };
  normalize(call, batch * groups, set_of, true, op.epsilon);
}

}  // namespace

std::vector<Kernel> norm_kernels() { return {kernel<Norm, norm>(), kernel<GroupNorm, group_norm>()}; }

}  // namespace ulna::reference
