// Builds a model by hand, from ONNX's operators:
//
//   ulna::ModelBuilder builder{21};
//   const auto x = builder.input("x", ulna::DType::Float32, {-1, 64});
//   const auto y = builder.add("Softmax", {builder.add("MatMul", {x, builder.constant(weights)})}, {{"axis", 1}});
//   const ulna::Model model = builder.build({{"y", y}});
#pragma once

#include <utility>

#include "ulna/ulna.hpp"

namespace ulna {

/// Shapes are inferred as nodes are added. A call with a mistake throws, and the builder can still be used.
class ULNA_API ModelBuilder {
 public:
  /// A tensor in one builder's graph. The default one stands for an optional input that is left out.
  class Value {
   public:
    Value() = default;

   private:
    friend class ModelBuilder;
    Value(std::uint64_t builder, std::size_t index) : builder_(builder), index_(index) {}
    std::uint64_t builder_ = 0;
    std::size_t index_ = 0;
  };

  /// `opset` is the version of ONNX's operators that the calls follow.
  explicit ModelBuilder(int opset, CustomOperators operators = {});
  ModelBuilder(ModelBuilder&& other) noexcept;
  ModelBuilder& operator=(ModelBuilder&& other) noexcept;
  ModelBuilder(const ModelBuilder&) = delete;
  ModelBuilder& operator=(const ModelBuilder&) = delete;
  ~ModelBuilder();

  /// A size of -1 is dynamic.
  Value input(std::string name, DType dtype, const std::vector<std::int64_t>& shape);
  /// Copies the elements.
  Value constant(const Tensor& tensor);

  /// `op` has its domain unless that is the default one: "Conv", or "com.microsoft.Gelu". Operators with sub-graphs,
  /// such as If and Loop, cannot be built.
  Value add(std::string_view op, const std::vector<Value>& inputs, const Attributes& attributes = {});
  std::vector<Value> add_many(std::string_view op, const std::vector<Value>& inputs, int output_count,
                              const Attributes& attributes = {});

  /// What inference knows of a value. Its name serves in Options::outputs.
  TensorInfo info(Value value) const;

  /// A model with these outputs, which does not change when more is added.
  Model build(const std::vector<std::pair<std::string, Value>>& outputs, const Limits& limits = {}) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ulna
