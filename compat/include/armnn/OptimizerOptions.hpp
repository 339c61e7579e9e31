// Applications get this through INetwork.hpp.
#pragma once

#include <string>

#include "armnn/BackendOptions.hpp"
#include "armnn/Types.hpp"

namespace armnn {

struct OptimizerOptions {
  OptimizerOptions() = default;
  OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16, bool importEnabled,
                   ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false)
      : OptimizerOptions(reduceFp32ToFp16, debug, reduceFp32ToBf16, ShapeInferenceMethod::ValidateOnly, importEnabled,
                         std::move(modelOptions), exportEnabled, debugToFile) {}
  OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                   ShapeInferenceMethod shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly,
                   bool importEnabled = false, ModelOptions modelOptions = {}, bool exportEnabled = false,
                   bool debugToFile = false, bool allowExpandedDims = false);

  const std::string ToString() const;

  /// Convolutions and matrix products multiply in the narrower type, where the hardware has it.
  bool m_ReduceFp32ToFp16 = false, m_ReduceFp32ToBf16 = false;
  /// Each layer's outputs go to the runtime's debug callback, or else to standard output, or to .npy files.
  bool m_Debug = false, m_DebugToFile = false;
  ShapeInferenceMethod m_shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly;
  /// The caller's buffers are used where they lie in any case.
  bool m_ImportEnabled = false, m_ExportEnabled = false;
  ModelOptions m_ModelOptions;
  bool m_ProfilingEnabled = false;
  /// A declared shape may differ from the computed one by axes of size 1, with or without this.
  bool m_AllowExpandedDims = false;
};

/// The same options behind accessors.
class OptimizerOptionsOpaque {
 public:
  OptimizerOptionsOpaque() = default;
  OptimizerOptionsOpaque(const OptimizerOptions& options) : options_(options) {}
  OptimizerOptionsOpaque(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16, bool importEnabled,
                         const ModelOptions& modelOptions = {}, bool exportEnabled = false, bool debugToFile = false)
      : options_(reduceFp32ToFp16, debug, reduceFp32ToBf16, importEnabled, modelOptions, exportEnabled, debugToFile) {}
  OptimizerOptionsOpaque(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                         ShapeInferenceMethod shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly,
                         bool importEnabled = false, const ModelOptions& modelOptions = {}, bool exportEnabled = false,
                         bool debugToFile = false, bool allowExpandedDims = false)
      : options_(reduceFp32ToFp16, debug, reduceFp32ToBf16, shapeInferenceMethod, importEnabled, modelOptions,
                 exportEnabled, debugToFile, allowExpandedDims) {}

  const std::string ToString() const { return options_.ToString(); }

#define ULNA_ARMNN_OPTION(Type, Name, member)        \
  Type Get##Name() const { return options_.member; } \
  void Set##Name(Type value) { options_.member = value; }
  ULNA_ARMNN_OPTION(bool, ReduceFp32ToFp16, m_ReduceFp32ToFp16)
  ULNA_ARMNN_OPTION(bool, DebugEnabled, m_Debug)
  ULNA_ARMNN_OPTION(bool, DebugToFileEnabled, m_DebugToFile)
  ULNA_ARMNN_OPTION(ShapeInferenceMethod, ShapeInferenceMethod, m_shapeInferenceMethod)
  ULNA_ARMNN_OPTION(bool, ImportEnabled, m_ImportEnabled)
  ULNA_ARMNN_OPTION(bool, ExportEnabled, m_ExportEnabled)
  ULNA_ARMNN_OPTION(bool, ProfilingEnabled, m_ProfilingEnabled)
  ULNA_ARMNN_OPTION(bool, AllowExpandedDims, m_AllowExpandedDims)
#undef ULNA_ARMNN_OPTION
  bool GetReduceFp32ToBf16() const { return options_.m_ReduceFp32ToBf16; }
  ModelOptions GetModelOptions() const { return options_.m_ModelOptions; }
  void AddModelOption(const BackendOptions& options) { options_.m_ModelOptions.push_back(options); }

 private:
  OptimizerOptions options_;
};

}  // namespace armnn
