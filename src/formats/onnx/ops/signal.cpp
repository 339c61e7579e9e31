// Fourier transforms, and the windows and filters that go with them.
#include <numbers>

#include "formats/onnx/operators.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/numeric.hpp"

namespace ulna::onnx {
namespace {

using U = Unary::Kind;

Expr real_scalar(Expr x) { return as_scalar(cast(x, DType::Float64)); }

Expr as_output_type(NodeReader& node, Expr x) {
  return cast(x, dtype_for(node.type("output_datatype", DataType::Float)));
}

Outputs dft(NodeReader& node) {
  const Expr axis = node.opset() < 20 ? node[0].integer(node.integer("axis", 1)) : node[2];
  return emit(Dft{node.flag("inverse"), node.flag("onesided")}, {node[0], node[1], axis});
}

Outputs stft(NodeReader& node) {
  const Expr signal = node[0].has_rank(2) ? unsqueeze(node[0], {2}) : node[0];
  const Expr window = node[2];
  const Expr size = size_along(signal, 1);
  const Expr length = node[3] ? cast(node[3], DType::Int64) : window ? size_along(window, 0) : size;
  const Expr starts = emit(Range{}, {size.like(0), size - length + 1, cast(node[1], DType::Int64)});
  const Expr frames = gather(signal, unsqueeze(starts, {1}) + count_up(length), 1);
  return emit(Dft{.onesided = node.flag("onesided", true)}, {window ? frames * unsqueeze(window, {1}) : frames});
}

/// a0 - a1 cos(t) + a2 cos(2t), over one turn of t.
Expr cosine_window(NodeReader& node, double a0, double a1, double a2) {
  const Expr size = real_scalar(node[0]);
  const Expr t = count_up(size) * (2 * std::numbers::pi) / (node.flag("periodic", true) ? size : size - 1);
  return as_output_type(node, a0 - unary(U::Cos, t) * a1 + unary(U::Cos, t * 2) * a2);
}

Outputs hann_window(NodeReader& node) { return cosine_window(node, 0.5, 0.5, 0); }

Outputs hamming_window(NodeReader& node) { return cosine_window(node, 25.0 / 46, 21.0 / 46, 0); }

Outputs blackman_window(NodeReader& node) { return cosine_window(node, 0.42, 0.5, 0.08); }

/// Triangles between whole bins of the spectrum, whose corners are evenly spaced in log(1 + hertz / 700).
Outputs mel_weight_matrix(NodeReader& node) {
  const Expr points = real_scalar(node[0]) + 2;
  const Expr length = real_scalar(node[1]);
  const Expr lowest = unary(U::Log, real_scalar(node[3]) / 700 + 1);
  const Expr highest = unary(U::Log, real_scalar(node[4]) / 700 + 1);
  const Expr hertz = (unary(U::Exp, count_up(points) * ((highest - lowest) / points) + lowest) - 1) * 700;
  const Expr corners = unary(U::Floor, hertz * (length + 1) / real_scalar(node[2]));
  const Expr left = slice(corners, 0, 0, -2);
  const Expr peak = slice(corners, 0, 1, -1);
  const Expr right = slice(corners, 0, 2, kToEnd);
  const Expr bins = unsqueeze(count_up(unary(U::Floor, length / 2) + 1), {1});
  const Expr side = maximum(select(less(bins, peak), peak - left, right - peak), 1);
  return as_output_type(node, maximum(1 - unary(U::Abs, bins - peak) / side, 0));
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", {1, 1}, blackman_window},    {"DFT", {1, 3}, dft},
      {"HammingWindow", {1, 1}, hamming_window},      {"HannWindow", {1, 1}, hann_window},
      {"MelWeightMatrix", {5, 5}, mel_weight_matrix}, {"STFT", {2, 4}, stft, Precision::Float32},
  };
}

}  // namespace ulna::onnx
