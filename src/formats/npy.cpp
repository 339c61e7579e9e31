#include "formats/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "core/os/file.hpp"
#include "core/tensor_type.hpp"
#include "ulna/ulna.hpp"

namespace ulna {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr struct {
  std::string_view code;
  DType dtype;
} kTypes[] = {
    {"f2", DType::Float16}, {"f4", DType::Float32}, {"f8", DType::Float64}, {"b1", DType::Bool},
    {"i1", DType::Int8},    {"i2", DType::Int16},   {"i4", DType::Int32},   {"i8", DType::Int64},
    {"u1", DType::UInt8},   {"u2", DType::UInt16},  {"u4", DType::UInt32},  {"u8", DType::UInt64},
};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

struct Header {
  DType dtype = DType::Float32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// Reads a Python dict such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        require(!accept("["), "the array holds records. Save an array of plain numbers");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else {
        check(key == "shape");
        shape = tuple();
      }
      accept(",");
    }
    check(descr && fortran_order && shape);
    return {dtype_for(*descr), descr->starts_with('>'), *fortran_order, *shape};
  }

 private:
  static void check(bool condition) { require(condition, "the .npy header is damaged"); }

  static DType dtype_for(std::string_view descr) {
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const auto& type : kTypes) {
      if (type.code == code) return type.dtype;
    }
    fail("the element type {} is not supported. Save floats, integers or booleans", quote(descr.substr(0, 20)));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { check(accept(token)); }

  std::string_view string() {
    const bool single = accept("'");
    if (!single) expect("\"");
    const std::size_t end = rest_.find(single ? '\'' : '"');
    check(end != std::string_view::npos);
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      Index size = -1;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      check(error == std::errc{} && size >= 0);
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      shape.push_back(size);
      accept("L");  // Python 2 wrote long integers so.
      accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

void copy_from_fortran_order(const std::byte* from, const Shape& shape, Index width, std::byte* to) {
  Ints strides;
  for (int axis = 0; axis < shape.size(); ++axis) strides.push_back(width * element_count(shape, 0, axis));
  Ints position = Ints::filled(shape.size(), 0);
  do {
    to = std::copy_n(from + dot(position, strides), width, to);
  } while (next_position(position, shape));
}

}  // namespace

bool is_npy(std::span<const std::byte> bytes) { return as_text(bytes).starts_with(kMagic); }

Tensor parse_npy(std::span<const std::byte> bytes) {
  require(!bytes.empty(), "the file is empty");
  require(is_npy(bytes), "this is not a .npy file. Write one with numpy.save");
  const auto take = [&](std::size_t count) {
    require(count <= bytes.size(), "the file is cut short: {} more bytes were expected", count - bytes.size());
    const auto taken = bytes.first(count);
    bytes = bytes.subspan(count);
    return taken;
  };
  take(kMagic.size());
  const int version = std::to_integer<int>(take(2)[0]);
  require(version >= 1 && version <= 3, "version {} of the .npy format is not supported", version);
  const std::size_t header_size =
      version == 1 ? load_element<std::uint16_t>(take(2).data(), 0) : load_element<std::uint32_t>(take(4).data(), 0);
  const Header header = HeaderParser(as_text(take(header_size))).parse();

  const Index width = width_of(header.dtype);
  const auto stored = take(static_cast<std::size_t>(element_count(header.shape) * width));
  Tensor tensor = uninitialized_tensor(header.dtype, header.shape);
  const std::span data(static_cast<std::byte*>(tensor.data()), stored.size());
  if (header.fortran_order && !stored.empty()) {
    copy_from_fortran_order(stored.data(), header.shape, width, data.data());
  } else {
    std::ranges::copy(stored, data.begin());
  }
  if (header.big_endian) {
    for (auto element = data.begin(); element != data.end(); element += width) std::reverse(element, element + width);
  }
  if (header.dtype == DType::Bool) {
    for (std::byte& value : data) value = std::byte{value != std::byte{0}};
  }
  return tensor;
}

Tensor read_npy(const std::filesystem::path& path) {
  try {
    return parse_npy(os::map_file(path).bytes);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  require(static_cast<bool>(tensor), "{}: there is no tensor to write", path.string());
  const auto* type = std::ranges::find_if(kTypes, [&](const auto& entry) { return entry.dtype == tensor.dtype(); });
  require(type != std::end(kTypes), "{}: a .npy file cannot hold {}. Convert it to float32", path.string(),
          tensor.dtype());
  std::string shape;
  for (const Index size : tensor.shape()) shape += fmt::format("{}, ", size);
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 size_of(tensor.dtype()) == 1 ? '|' : '<', type->code, shape);

  // The magic, the version and the header's size take 10 bytes, and the elements start at a multiple of 64.
  dict.resize(static_cast<std::size_t>(round_up(10 + std::ssize(dict) + 1, 64)) - 10, ' ');
  dict.back() = '\n';
  const std::uint8_t version_and_size[] = {1, 0, static_cast<std::uint8_t>(dict.size()),
                                           static_cast<std::uint8_t>(dict.size() >> 8)};
  os::write_file(path, {std::as_bytes(std::span(kMagic)),
                        std::as_bytes(std::span(version_and_size)),
                        std::as_bytes(std::span(dict)),
                        {static_cast<const std::byte*>(tensor.data()), tensor.byte_size()}});
}

}  // namespace ulna
