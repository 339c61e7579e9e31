// Constants, the end of a detector, and the layers that cannot run.
#include <cmath>

#include "case.hpp"

namespace armnn::test {
namespace {

/// The second box overlaps the first, the third is moved and doubled, and the last scores too little.
void add_detection() {
  const float doubled = std::log(2.f);
  const Data anchors({4, 4}, {0.5, 0.5, 1, 1, 0.5, 0.5, 1, 1, 0.5, 10.5, 1, 2, 0.5, 100.5, 1, 1});
  const Data boxes({1, 4, 4}, {0, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2 * doubled, 4 * doubled, 0, 0, 0, 0});
  const Data scores({1, 4, 3}, {0, 0.9, 0.1, 0, 0.8, 0.2, 0, 0.6, 0.7, 0, 0.1, 0.25});
  auto detect = WITH(DetectionPostProcess, d.m_MaxDetections = 3, d.m_DetectionsPerClass = 2, d.m_NumClasses = 2,
                     d.m_NmsScoreThreshold = 0.3, d.m_NmsIouThreshold = 0.5, d.m_ScaleY = 10, d.m_ScaleX = 5,
                     d.m_ScaleH = 2, d.m_ScaleW = 4);
  add({"fast",
       ADD(DetectionPostProcess, detect, k[0]),
       {boxes, scores},
       {{{1, 3, 4}, {0, 0, 1, 1, -0.3, 8.9, 1.7, 12.9, 0, 0, 0, 0}},
        {{1, 3}, {0, 1, 0}},
        {{1, 3}, {0.9, 0.7, 0}},
        {{1}, {2}}},
       Also::Nothing,
       {anchors}});
  detect.m_UseRegularNms = true;
  add({"regular",
       ADD(DetectionPostProcess, detect, k[0]),
       {boxes, scores},
       {{{1, 3, 4}, {0, 0, 1, 1, -0.3, 8.9, 1.7, 12.9, -0.3, 8.9, 1.7, 12.9}},
        {{1, 3}, {0, 1, 0}},
        {{1, 3}, {0.9, 0.7, 0.6}},
        {{1}, {3}}},
       Also::Nothing,
       {anchors}});
  detect.m_UseRegularNms = false, detect.m_MaxDetections = 1, detect.m_MaxClassesPerDetection = 2;
  add({"of two classes",
       ADD(DetectionPostProcess, detect, k[0]),
       {boxes, scores},
       {{{1, 2, 4}, {0, 0, 1, 1, 0, 0, 1, 1}}, {{1, 2}, {0, 1}}, {{1, 2}, {0.9, 0.1}}, {{1}, {1}}},
       Also::Nothing,
       {anchors}});
}

void add_refused(const Builder& builder, size_t inputs, size_t outputs, const std::string& refusal) {
  const Data x = noise({4});
  add({.name = "",
       .builder = builder,
       .inputs = {inputs, x},
       .outputs = {outputs, x},
       .also = Also::Nothing,
       .refusal = refusal});
}

}  // namespace

void add_special_cases() {
  const Data x = noise({2, 4});
  for (const Data& value :
       {x, x.as(DataType::Float16), x.as(DataType::QAsymmU8, 0.125, 100), x.as(DataType::QAsymmS8, 0.125, -9)}) {
    add({GetDataTypeName(value.info.GetDataType()), ADD(Constant, k[0]), {}, {value}, Also::Nothing, {value}});
  }
  add_detection();
  add_refused(ADD(Merge), 2, 1, "Merge");
  add_refused(ADD(Switch), 2, 2, "Switch");
  const StandInDescriptor stand_in(3, 2);
  add_refused(ADD(StandIn, stand_in), 3, 2, "StandIn");
#if NEWER_API
  const PreCompiledDescriptor precompiled(2, 3);
  add_refused(ADD(Precompiled, precompiled, CompiledBlobPtr(), EmptyOptional()), 2, 3, "PreCompiled");
  add_refused(ADD(Fused, FusedDescriptor()), 4, 2, "Fused");
#endif
}

}  // namespace armnn::test
