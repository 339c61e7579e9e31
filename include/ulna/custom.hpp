// Operators that the caller supplies, through LoadOptions or a ModelBuilder.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ulna/attribute.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna {

/// One use of a custom operator in a model.
struct CustomNode {
  std::string name;
  /// ONNX's attributes, or the entries of TFLite's options if those are a FlexBuffer's map. A TFLite node also has its
  /// options' bytes as the string "custom_options".
  Attributes attributes = {};
  /// An input that is left out has no shape.
  std::vector<TensorInfo> inputs = {};
  std::vector<TensorInfo> outputs = {};
};

/// It runs on the host, on the thread that called the Runner, so several calls may be under way at once. Subnormals are
/// flushed, as in the rest of the run. An Error that it throws gets the node's name; any other exception passes
/// through.
struct CustomOperator {
  /// Returns one tensor for each output. An input that is left out converts to false. Inputs must not be written, nor
  /// kept after the call, but may be returned.
  std::function<std::vector<Tensor>(const CustomNode& node, std::span<const Tensor> inputs)> run;

  /// Optional. Sets the dtypes and shapes of `node.outputs`, to which `run` is then held. They start with the type and
  /// rank that the file declares, or else with those of input 0, and with every size dynamic. It is called while
  /// loading and compiling, when an input's sizes may be dynamic too.
  std::function<void(CustomNode& node)> infer = {};
};

/// By TFLite's custom code, or by ONNX's name with its domain, as in "com.example.Swish". These win over Ulna's own.
using CustomOperators = std::map<std::string, CustomOperator, std::less<>>;

}  // namespace ulna
