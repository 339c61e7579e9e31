#include "formats/onnx/tensors.hpp"

#include <charconv>
#include <filesystem>

#include "core/os/file.hpp"

namespace ulna::onnx {
namespace {

namespace fs = std::filesystem;

/// Shapes and scalars are read often, and are worth aligning. Weights are packed before use anyway.
constexpr Index kLargestCopy = 1024;

/// A few bytes of file can ask for any size of sparse tensor.
constexpr Index kLargestSparseBytes = Index{1} << 30;

Shape shape_of(const TensorProto& proto) {
  require(std::ranges::all_of(proto.dims, [](Index dim) { return dim >= 0; }), "its shape has a negative size");
  return proto.dims;
}

Tensor from_bytes(DataType type, const Shape& shape, const SharedBytes& data) {
  if (is_narrow(type)) return widen(type, shape, data.bytes.data());
  const DType dtype = dtype_for(type);
  const Tensor view = Tensor::view(dtype, shape.to_vector(), const_cast<std::byte*>(data.bytes.data()), data.owner);
  // Kernels count on a bool being 0 or 1.
  if (dtype == DType::Bool) return tensor_of_ints(dtype, shape, to_ints({dtype, shape}, view.data()));
  return !is_aligned(view.data(), dtype) && std::ssize(data.bytes) <= kLargestCopy ? view.clone() : view;
}

/// Each number of a typed field holds the bits of one element, or one byte of a narrow type's.
SharedBytes typed_bytes(const TensorProto& proto) {
  const std::size_t width = std::max(1, bits_of(proto.type) / 8);
  const std::vector<Index> numbers = typed_numbers(proto);
  const auto bytes = std::make_shared<std::vector<std::byte>>(numbers.size() * width);
  for (std::size_t i = 0; i < numbers.size(); ++i) std::memcpy(&(*bytes)[i * width], &numbers[i], width);
  return {*bytes, bytes};
}

std::string_view external_property(const TensorProto& proto, std::string_view key) {
  const auto found = std::ranges::find(proto.external_data, key, &Properties::value_type::first);
  return found == proto.external_data.end() ? "" : found->second;
}

Index external_number(const TensorProto& proto, std::string_view key, Index otherwise) {
  const std::string_view text = external_property(proto, key);
  if (text.empty()) return otherwise;
  Index number = -1;
  const char* end = text.data() + text.size();
  require(std::from_chars(text.data(), end, number).ptr == end && number >= 0, "its external data has the {} {}", key,
          quote(text));
  return number;
}

bool lies_inside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

/// A model from a stranger must not read other files. Download caches keep a model and its data as links into one
/// folder of blobs, so the folder that the model's own link leads to counts as its folder too.
fs::path locate(const fs::path& model, std::string_view location) {
  const auto refuse = [&] {
    fail("its external data {} lies outside the model's folder. Put the file beside the model", quote(location));
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string_view::npos) fail("its external data names no file");
  if (relative.is_absolute() || *relative.begin() == "..") refuse();
  std::error_code error;
  const std::array folders = {fs::canonical(fs::absolute(model, error).parent_path(), error),
                              fs::canonical(model, error).parent_path()};
  for (const fs::path& folder : folders) {
    const fs::path file = folder.empty() ? folder : fs::canonical(folder / relative, error);
    if (file.empty()) continue;
    if (!lies_inside(file, folders[0]) && !lies_inside(file, folders[1])) refuse();
    require(fs::is_regular_file(file, error), "its external data {} is not a file", quote(location));
    return file;
  }
  fail("its external data {} is missing. Put the file beside the model", quote(location));
}

}  // namespace

Tensor TensorReader::read(const TensorProto& proto) {
  dtype_for(proto.type);
  Tensor& tensor = decoded_[&proto];
  try {
    if (!tensor) tensor = proto.sparse_values ? read_sparse(proto) : read_dense(proto);
  } catch (const Error& error) {
    fail("the tensor {} cannot be read: {}", quote(proto.name), error.what());
  }
  return tensor;
}

Tensor TensorReader::read_dense(const TensorProto& proto) {
  dtype_for(proto.type);
  const Shape shape = shape_of(proto);
  const Index size = ceil_div(element_count(shape) * bits_of(proto.type), 8);
  const SharedBytes data = proto.is_external ? external_bytes(proto, size)
                           : proto.raw       ? SharedBytes{std::as_bytes(std::span(*proto.raw)), owner_}
                                             : typed_bytes(proto);
  require(std::ssize(data.bytes) == size, "it has {} bytes, but {} {} needs {}. Export or download the model again",
          data.bytes.size(), proto.type, shape, size);
  return from_bytes(proto.type, shape, data);
}

Tensor TensorReader::read_sparse(const TensorProto& proto) {
  const Shape shape = shape_of(proto);
  const Tensor values = read_dense(*proto.sparse_values);
  const Tensor places = read_dense(*proto.sparse_indices);
  const Index width = width_of(values.dtype());
  require(element_count(shape) * width <= kLargestSparseBytes, "the sparse shape {} is too large to widen", shape);
  // The indices are offsets, or rows of coordinates.
  const Shape limits = places.shape().size() == 2 ? shape : Shape{element_count(shape)};
  require(is_integer(places.dtype()) && places.size() == values.size() * limits.size(),
          "its sparse indices {} do not fit {} values", Shape(places.shape()), values.size());
  Tensor dense(values.dtype(), shape.to_vector());
  for (Index i = 0; i < values.size(); ++i) {
    Index offset = 0;
    for (int axis = 0; axis < limits.size(); ++axis) {
      const Index index = load_int(places.dtype(), places.data(), i * limits.size() + axis);
      require(index >= 0 && index < limits[axis], "the sparse index {} lies outside the shape {}", index, shape);
      offset = offset * limits[axis] + index;
    }
    std::memcpy(static_cast<std::byte*>(dense.data()) + offset * width,
                static_cast<const std::byte*>(values.data()) + i * width, width);
  }
  return dense;
}

SharedBytes TensorReader::external_bytes(const TensorProto& proto, Index size) {
  const std::string_view location = external_property(proto, "location");
  require(!path_.empty(), "its data lies in the file {}. Load the model from its path, not from memory",
          quote(location));
  SharedBytes& file = external_files_[location];
  if (!file.owner) file = os::map_file(locate(path_, location).string());
  const Index offset = external_number(proto, "offset", 0);
  const Index length = external_number(proto, "length", size);
  require(offset <= std::ssize(file.bytes) && length <= std::ssize(file.bytes) - offset,
          "it runs past the end of its external data {}. Export or download that file again", quote(location));
  return {file.bytes.subspan(offset, length), file.owner};
}

}  // namespace ulna::onnx
