// Normalisations and reductions.
#include <cmath>

#include "case.hpp"

namespace armnn::test {
namespace {

/// The sum of term(x) over the elements that are at most `reach` from `at` on each axis.
float sum_near(const Data& x, const Ints& at, const Ints& reach, const std::function<float(float)>& term) {
  double sum = 0;
  for_each(x.shape, [&](const Ints& other) {
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (std::abs(other[axis] - at[axis]) > reach[axis]) return;
    }
    sum += term(x(other));
  });
  return sum;
}

constexpr int kAll = 99;

float square(float x) { return x * x; }

void add_normalizations(DataLayout layout) {
  const Data x = noise({2, 3, 4, 5});
  const Data mean = noise({5}, 1), variance({5}, {0.5, 1, 2, 0.25, 3}), beta = noise({5}, 2), gamma = noise({5}, 3);
  const auto batch = WITH(BatchNormalization, d.m_Eps = 0.25, d.m_DataLayout = layout);
  add(layout, {"",
               ADD(BatchNormalization, batch, k[0], k[1], k[2], k[3]),
               {x},
               {generate(x.shape, AT((x(i) - mean({i[3]})) / std::sqrt(variance({i[3]}) + 0.25f) * gamma({i[3]}) +
                                     beta({i[3]})))},
               Also::Computed,
               {mean, variance, beta, gamma}});

  const auto instance =
      WITH(InstanceNormalization, d.m_Gamma = 2, d.m_Beta = -1, d.m_Eps = 0.5, d.m_DataLayout = layout);
  const Data standard = generate(x.shape, [&](const Ints& i) {
    const float centre = sum_near(x, i, {0, kAll, kAll, 0}, [](float v) { return v / 12; });
    const float spread = sum_near(x, i, {0, kAll, kAll, 0}, [&](float v) { return square(v - centre) / 12; });
    return (x(i) - centre) / std::sqrt(spread + 0.5f) * 2 - 1;
  });
  add(layout, {"", ADD(InstanceNormalization, instance), {x}, {standard}, Also::Float16});

  const auto l2 = WITH(L2Normalization, d.m_Eps = 6, d.m_DataLayout = layout);
  add(layout, {"",
               ADD(L2Normalization, l2),
               {x},
               {generate(x.shape, AT(x(i) / std::sqrt(std::max(6.f, sum_near(x, i, {0, 0, 0, kAll}, square)))))}});

  auto local =
      WITH(Normalization, d.m_NormSize = 3, d.m_Alpha = 0.5, d.m_Beta = 0.75, d.m_K = 2, d.m_DataLayout = layout);
  const auto response = [&](const Ints& reach) {
    return generate(x.shape, AT(x(i) / std::pow(2 + 0.5f * sum_near(x, i, reach, square), 0.75f)));
  };
  add(layout, {"Across", ADD(Normalization, local), {x}, {response({0, 0, 0, 1})}});
  local.m_NormChannelType = NormalizationAlgorithmChannel::Within;
  add(layout, {"Within", ADD(Normalization, local), {x}, {response({0, 1, 1, 0})}, Also::Moved});
  local.m_NormMethodType = NormalizationAlgorithmMethod::LocalContrast;
  add(layout, {.name = "LocalContrast",
               .builder = ADD(Normalization, local),
               .inputs = {x},
               .outputs = {x},
               .also = Also::Nothing,
               .refusal = "LocalBrightness"});
}

}  // namespace

void add_norm_cases() {
  for (DataLayout layout : kLayouts) add_normalizations(layout);

  const Data x = noise({2, 3, 4});
  const auto softmax = WITH(Softmax, d.m_Beta = 0.75, d.m_Axis = 1);
  const auto grown = [](float v) { return std::exp(0.75f * v); };
  const Data shares = generate(x.shape, AT(grown(x(i)) / sum_near(x, i, {0, kAll, 0}, grown)));
  add({"along an axis", ADD(Softmax, softmax), {x}, {shares}, Also::Probabilities});
  const auto rowwise = WITH(Softmax, d.m_Beta = 0.75);
  add({"of rows",
       ADD(Softmax, rowwise),
       {transposed(x, {0, 2, 1})},
       {transposed(shares, {0, 2, 1})},
       Also::Probabilities});
  add({"", ADD(LogSoftmax, softmax), {x}, {generate(x.shape, AT(std::log(shares(i))))}, Also::Float16});

  const Data small({2, 3}, {1, -2, 4, 3, 0.5, -0.5});
  const MeanDescriptor rows({1}, true), all;
  add({"", ADD(Mean, rows), {small}, {{{2, 1}, {1, 1}}}});
  add({"of all", ADD(Mean, all), {small}, {{{1}, {1}}}});
  const MeanDescriptor columns({0}, false);
  add({"of columns", ADD(Mean, columns), {small}, {{{3}, {2, -0.75, 1.75}}}});
  const auto largest = WITH(ArgMinMax, d.m_Function = ArgMinMaxFunction::Max, d.m_Axis = 0);
  add({"Max", ADD(ArgMinMax, largest), {small}, {{{3}, {1, 1, 0}, DataType::Signed32}}});
  add({"Min", ADD(ArgMinMax, ArgMinMaxDescriptor()), {small}, {{{2}, {1, 2}, DataType::Signed32}}});
#if NEWER_API
  const auto wide = WITH(ArgMinMax, d.m_Output_Type = DataType::Signed64);
  add({"to Signed64", ADD(ArgMinMax, wide), {small}, {{{2}, {1, 2}, DataType::Signed64}}});
  const auto reduce = [&](const char* name, ReduceOperation operation, const std::vector<float>& y) {
    const auto down = WITH(Reduce, d.m_KeepDims = true, d.m_vAxis = {0}, d.m_ReduceOperation = operation);
    add({name, ADD(Reduce, down), {small}, {{{1, 3}, y}}});
  };
  reduce("Sum", ReduceOperation::Sum, {4, -1.5, 3.5});
  reduce("Max", ReduceOperation::Max, {3, 0.5, 4});
  reduce("Mean", ReduceOperation::Mean, {2, -0.75, 1.75});
  reduce("Min", ReduceOperation::Min, {1, -2, -0.5});
  reduce("Prod", ReduceOperation::Prod, {3, -1, -2});
#endif
}

}  // namespace armnn::test
