#include "backends/opencl/launch.hpp"

#include <bit>

#include "backends/opencl/sources.hpp"

namespace ulna::opencl {
namespace {

std::string_view stored_type(DType dtype) {
  switch (dtype) {
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    case DType::Int8: return "char";
    case DType::Int16: return "short";
    case DType::Int32: return "int";
    case DType::Int64: return "long";
    case DType::UInt32: return "uint";
    case DType::UInt64: return "ulong";
    default: return width_of(dtype) == 1 ? "uchar" : "ushort";
  }
}

std::string_view code_of(const Element& element, Arithmetic arithmetic) {
  if (element.quant) return arithmetic == Arithmetic::Onnx ? "TIES_EVEN" : "TIES_AWAY";
  switch (element.dtype) {
    case DType::Float16: return "HALF";
    case DType::BFloat16: return "BFLOAT";
    case DType::Bool: return "BOOL";
    default: return "PLAIN";
  }
}

}  // namespace

View View::raw() const {
  View view = *this;
  const int doublings = std::countr_zero(size_of(element.dtype));
  view.element = {static_cast<DType>(static_cast<int>(DType::UInt8) + doublings)};
  return view;
}

bool has_code(const DeviceFacts& facts, const Element& element) {
  if (element.quant)
    return element.quant->is_per_tensor() && element.quant->scale() > 0 && width_of(element.dtype) <= 2;
  return element.dtype != DType::Float64 || facts.has_doubles;
}

Numbers form_of(const Element& element) {
  if (!element.quant) return {};
  return {0, 0, std::bit_cast<std::int32_t>(element.quant->scale()), element.quant->zero_point()};
}

Launch::Launch(std::string_view file, std::string_view entry)
    : file_(fmt::format("{}.cl", file)), entry_(entry.empty() ? file : entry), label_(entry_) {}

Launch& Launch::define(std::string_view name, std::string_view text) {
  fmt::format_to(std::back_inserter(macros_), "#define {} {}\n", name, text);
  return *this;
}

Launch& Launch::define(std::string_view name, Index number) { return define(name, std::to_string(number)); }

Launch& Launch::define_axes(std::size_t count) {
  std::string names;
  for (std::size_t i = 0; i < count; ++i) names += fmt::format("X(axis{}) ", i);
  return define("AXES(X)", names);
}

Launch& Launch::define_type(std::string_view name, const Element& element, Arithmetic arithmetic) {
  const std::string_view stored = stored_type(element.dtype);
  const bool as_float = element.quant || element.dtype == DType::Float16 || element.dtype == DType::BFloat16;
  fmt::format_to(std::back_inserter(macros_), "#define {0}_STORED {1}\n#define {0}_VALUE {2}\n#define {0}_CODE {3}\n",
                 name, stored, as_float ? "float" : stored, code_of(element, arithmetic));
  return *this;
}

Launch& Launch::tensor(std::string_view name, const View& view, bool is_written) {
  tensors_.push_back({arguments_.size(), view, is_written});
  arguments_.emplace_back();
  return define_type(name, view.element, view.arithmetic).numbers(form_of(view.element));
}

Launch& Launch::number(Index a, Index b, Index c, Index d) {
  return numbers({narrow_index(a), narrow_index(b), narrow_index(c), narrow_index(d)});
}

Launch& Launch::watch(const Node& node, std::string_view cause) {
  fault_ = std::make_shared<const std::string>(fmt::format("{}: {}", describe(node), cause));
  fault_argument_ = arguments_.size();
  arguments_.resize(arguments_.size() + 2);
  return *this;
}

Launch& Launch::items(Index count, Index layers) {
  range_ = {{narrow_count(count), layers, 1}, 0};
  has_free_group_ = true;
  return *this;
}

Launch& Launch::groups(std::array<Index, 3> counts, Index size) {
  range_ = {counts, size};
  return *this;
}

Launch& Launch::label(std::string text) {
  label_ = std::move(text);
  return *this;
}

Index Launch::argument_bytes() const {
  constexpr int kPointerBytes = 8;
  Index bytes = 0;
  for (const Argument& argument : arguments_) bytes += argument.size > 0 ? argument.size : kPointerBytes;
  return bytes;
}

Digest Launch::tuning_key(int count) const {
  Hasher hasher;
  hasher.add(entry_);
  hasher.add(source_of(file_).digest);
  hasher.add(macros_);
  for (const Index size : range_.groups) hasher.add(size);
  for (const Argument& argument : arguments_)
    hasher.add(std::string_view(reinterpret_cast<const char*>(argument.bytes.data()), argument.size));
  hasher.add(count);
  return hasher.digest();
}

}  // namespace ulna::opencl
