// Stands in for formats/onnx and runtime/model_builder.cpp in a build with ULNA_ONNX=OFF.
#include "formats/onnx/import.hpp"
#include "ulna/builder.hpp"

namespace ulna {
namespace {

[[noreturn]] void refuse(std::string_view subject) {
  fail("{}, and this build of Ulna leaves that format out. Build it with ULNA_ONNX=ON", subject);
}

[[noreturn]] void refuse_to_build() { refuse("a graph is built from the operators of ONNX"); }

}  // namespace

// NOLINTBEGIN(readability-named-parameter, performance-unnecessary-value-param): the signatures are given.
ModelData onnx::import(const SharedBytes&, const std::string&, const CustomOperators&) {
  refuse("this is an ONNX model");
}

struct ModelBuilder::Impl {};

ModelBuilder::ModelBuilder(int, CustomOperators) { refuse_to_build(); }
ModelBuilder::ModelBuilder(ModelBuilder&&) noexcept = default;
ModelBuilder& ModelBuilder::operator=(ModelBuilder&&) noexcept = default;
ModelBuilder::~ModelBuilder() = default;

ModelBuilder::Value ModelBuilder::input(std::string, DType, const std::vector<std::int64_t>&) { refuse_to_build(); }
ModelBuilder::Value ModelBuilder::constant(const Tensor&) { refuse_to_build(); }
ModelBuilder::Value ModelBuilder::add(std::string_view, const std::vector<Value>&, const Attributes&) {
  refuse_to_build();
}
std::vector<ModelBuilder::Value> ModelBuilder::add_many(std::string_view, const std::vector<Value>&, int,
                                                        const Attributes&) {
  refuse_to_build();
}
TensorInfo ModelBuilder::info(Value) const { refuse_to_build(); }
Model ModelBuilder::build(const std::vector<std::pair<std::string, Value>>&, const Limits&) const { refuse_to_build(); }
// NOLINTEND(readability-named-parameter, performance-unnecessary-value-param)

}  // namespace ulna
