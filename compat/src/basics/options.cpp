#include "armnn/OptimizerOptions.hpp"
#include "basics/text.hpp"

namespace armnn {

using ulna::compat::concat;
using ulna::compat::fail;

const BackendOptions::Var& BackendOptions::Var::As(Kind kind) const {
  if (kind == kind_) return *this;
  constexpr const char* kNames[] = {"a bool", "an int", "an unsigned int", "a float", "a string"};
  fail("the option's value is ", kNames[static_cast<int>(kind_)], ", not ", kNames[static_cast<int>(kind)]);
}

std::string BackendOptions::Var::ToString() const {
  if (IsString()) return text_;
  if (IsBool()) return AsBool() ? "true" : "false";
  return IsFloat() ? std::to_string(number_) : std::to_string(static_cast<int64_t>(number_));
}

bool BackendOptions::Var::operator==(const Var& other) const {
  return kind_ == other.kind_ && number_ == other.number_ && text_ == other.text_;
}

OptimizerOptions::OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16,
                                   ShapeInferenceMethod shapeInferenceMethod, bool importEnabled,
                                   ModelOptions modelOptions, bool exportEnabled, bool debugToFile,
                                   bool allowExpandedDims)
    : m_ReduceFp32ToFp16(reduceFp32ToFp16),
      m_ReduceFp32ToBf16(reduceFp32ToBf16),
      m_Debug(debug),
      m_DebugToFile(debugToFile),
      m_shapeInferenceMethod(shapeInferenceMethod),
      m_ImportEnabled(importEnabled),
      m_ExportEnabled(exportEnabled),
      m_ModelOptions(std::move(modelOptions)),
      m_AllowExpandedDims(allowExpandedDims) {}

const std::string OptimizerOptions::ToString() const {
  std::string text =
      concat("OptimizerOptions: \n\tReduceFp32ToFp16: ", m_ReduceFp32ToFp16,
             "\n\tReduceFp32ToBf16: ", m_ReduceFp32ToBf16, "\n\tDebug: ", m_Debug, "\n\tDebug to file: ", m_DebugToFile,
             "\n\tShapeInferenceMethod: ", detail::NameAt(m_shapeInferenceMethod, {"ValidateOnly", "InferAndValidate"}),
             "\n\tImportEnabled: ", m_ImportEnabled, "\n\tExportEnabled: ", m_ExportEnabled,
             "\n\tProfilingEnabled: ", m_ProfilingEnabled, "\n\tAllowExpandedDims: ", m_AllowExpandedDims,
             "\n\tModelOptions: \n");
  for (const BackendOptions& group : m_ModelOptions) {
    for (size_t i = 0; i < group.GetOptionCount(); ++i) {
      const BackendOptions::BackendOption& option = group.GetOption(i);
      text += concat("\t\tBackend: ", group.GetBackendId(), "\n\t\t\tOption: ", option.GetName(),
                     "\n\t\t\tValue: ", option.GetValue().ToString(), "\n");
    }
  }
  return text;
}

}  // namespace armnn
