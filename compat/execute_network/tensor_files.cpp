#include "tensor_files.hpp"

#include <unistd.h>

#include <charconv>
#include <cstring>
#include <fstream>
#include <limits>

#include "armnnUtils/FloatingPointConverter.hpp"
#include "armnnUtils/TensorUtils.hpp"
#include "basics/types.hpp"
#include "ulna/ulna.hpp"

namespace ulna::execute_network {
namespace {

using armnn::DataType;
using armnnUtils::FloatingPointConverter;
using compat::concat;
using compat::fail;
using compat::quote;

bool is_npy(const std::string& path) { return path.ends_with(".npy"); }
bool is_float(const Value& value) { return value.tensor.dtype() <= DType::BFloat16; }
std::string describe(const Value& value) { return quote(value.name) + " is " + compat::describe(value.info); }

/// What stands between the name and the elements in a text file.
std::string type_mark(DataType type) { return concat(", ", GetDataTypeName(type), " : "); }

Value floats_like(const Value& value) {
  return {value.name, value.binding, {value.info.GetShape(), DataType::Float32}};
}

/// `floats` in the float type of `like`.
Value narrow(const Value& floats, const Value& like) {
  if (like.tensor.dtype() == DType::Float32) return floats;
  const auto convert = like.tensor.dtype() == DType::Float16 ? FloatingPointConverter::ConvertFloat32To16
                                                             : FloatingPointConverter::ConvertFloat32ToBFloat16;
  Value value = like.blank();
  const std::span elements = floats.tensor.values<float>();
  convert(elements.data(), elements.size(), value.tensor.data());
  return value;
}

/// NumPy has no BFloat16, so its files hold Float32.
bool is_wider_in_npy(const Value& value) { return value.tensor.dtype() == DType::BFloat16; }

/// Calls `use` with the span of a tensor's integers.
template <class AnyTensor, class Use>
void with_integers(AnyTensor& tensor, const Use& use) {
  switch (tensor.dtype()) {
    case DType::Bool: return use(tensor.template values<bool>());
    case DType::UInt8: return use(tensor.template values<std::uint8_t>());
    case DType::Int8: return use(tensor.template values<std::int8_t>());
    case DType::Int16: return use(tensor.template values<std::int16_t>());
    case DType::Int32: return use(tensor.template values<std::int32_t>());
    default: return use(tensor.template values<std::int64_t>());
  }
}

/// As scripts write them: "+1" and "1.0e+02" are whole numbers too.
std::optional<std::int64_t> integer_of(const std::string& word) {
  constexpr double kLargestExact = 0x1p53;
  std::int64_t integer = 0;
  const char* last = word.data() + word.size();
  if (const auto [end, problem] = std::from_chars(word.data(), last, integer); problem == std::errc() && end == last)
    return integer;
  char* end = nullptr;
  const double real = std::strtod(word.c_str(), &end);
  if (end != last || real != std::trunc(real) || std::abs(real) >= kLargestExact) return {};
  return static_cast<std::int64_t>(real);
}

template <class T>
void parse_words(std::string_view text, std::span<T> elements, const Value& value) {
  constexpr std::string_view kSeparators = " \t\r\n,:";
  constexpr std::size_t kLongestQuote = 40;
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find_first_not_of(kSeparators, at)) != text.npos; ++count) {
    const std::string word(text.substr(at, text.find_first_of(kSeparators, at) - at));
    at += word.size();
    const auto refuse = [&](const auto&... wanted) {
      fail("word ", count + 1, " is ", quote(word.substr(0, kLongestQuote)), ", which is no ", wanted...);
    };
    T element;
    if constexpr (std::is_same_v<T, float>) {
      char* end = nullptr;
      errno = 0;
      element = std::strtof(word.c_str(), &end);
      if (end != word.data() + word.size() || (errno == ERANGE && std::isinf(element))) refuse("Float32 number");
    } else {
      constexpr std::int64_t kLeast = std::numeric_limits<T>::min(), kMost = std::numeric_limits<T>::max();
      const std::optional<std::int64_t> integer = integer_of(word);
      if (!integer || *integer < kLeast || *integer > kMost)
        refuse("whole number from ", kLeast, " to ", kMost, value.info.IsQuantized() ? ". Real numbers need -q" : "");
      element = static_cast<T>(*integer);
    }
    if (count < elements.size()) elements[count] = element;
  }
  if (count != elements.size()) fail("it has ", count, " values, but ", describe(value), " and has ", elements.size());
}

/// The text may start as `write_value`'s does.
Value parse(std::string_view text, const Value& like) {
  const DataType type = like.info.GetDataType();
  for (int i = 0; i <= static_cast<int>(DataType::Signed64); ++i) {
    const auto stated = static_cast<DataType>(i);
    const std::size_t at = text.rfind(type_mark(stated));
    if (at == text.npos) continue;
    if (GetDataTypeSize(stated) != GetDataTypeSize(type) || compat::dtype_of(stated) != like.tensor.dtype())
      fail("it holds ", GetDataTypeName(stated), ", but ", describe(like));
    text.remove_prefix(at + type_mark(stated).size());
  }
  if (is_float(like)) {
    Value floats = floats_like(like);
    parse_words(text, floats.tensor.values<float>(), like);
    return narrow(floats, like);
  }
  Value value = like.blank();
  with_integers(value.tensor, [&](auto elements) { parse_words(text, elements, like); });
  return value;
}

/// It may be a pipe, so the limit is what ends an endless one.
std::string read_text(const std::string& path, const Value& like) {
  constexpr std::uint64_t kMostBytesPerValue = 128, kSpareBytes = 1 << 24;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char block[1 << 14]; file.read(block, sizeof block) || file.gcount() > 0;) {
    text.append(block, file.gcount());
    if (text.size() > kSpareBytes + kMostBytesPerValue * like.tensor.size())
      fail("it is far too long, since ", describe(like));
  }
  if (!file.eof()) fail("it cannot be read: ", std::strerror(errno));
  return text;
}

Value read_array(const std::string& path, const Value& like) {
  const Tensor array = read_npy(path);
  const DType wanted = is_wider_in_npy(like) ? DType::Float32 : like.tensor.dtype();
  if (array.dtype() != wanted)
    fail("it holds ", name_of(array.dtype()), ", but ", describe(like), ". Save it as ", name_of(wanted));
  if (array.size() != like.tensor.size())
    fail("it has ", array.size(), " values, but ", describe(like), " and has ", like.tensor.size());
  Value value = like;
  value.tensor = array.reshaped(like.tensor.shape()).clone();
  return is_wider_in_npy(like) ? narrow(value, like) : value;
}

Value quantize(const Value& reals, const Value& like) {
  if (like.info.HasMultipleQuantizationScales())
    fail("-q cannot quantise with a scale for each channel. Give integers");
  Value value = like.blank();
  with_integers(value.tensor, [&]<class T>(std::span<T> elements) {
    if constexpr (sizeof(T) <= 2 && !std::is_same_v<T, bool>) {
      for (std::size_t i = 0; const float real : reals.tensor.values<float>())
        elements[i++] = armnn::Quantize<T>(real, like.info.GetQuantizationScale(), like.info.GetQuantizationOffset());
    }
  });
  return value;
}

Value widen(const Value& value) {
  const auto* bytes = static_cast<const std::uint8_t*>(value.tensor.data());
  const auto floats = armnnUtils::ToFloatArray(std::vector(bytes, bytes + value.tensor.byte_size()), value.info);
  Value wide = floats_like(value);
  std::copy_n(floats.get(), wide.tensor.size(), wide.tensor.values<float>().begin());
  return wide;
}

}  // namespace

Value::Value(std::string value_name, armnn::LayerBindingId id, const armnn::TensorInfo& value_info)
    : name(std::move(value_name)), binding(id), info(value_info) {
  if (!compat::is_known(info.GetShape()))
    fail("the shape of ", quote(name), " depends on data, which Arm NN's API cannot report. Use `ulna run`");
  info.GetNumBytes();  // It refuses a size that the API cannot count, before any is allocated.
  tensor = Tensor(compat::dtype_of(info.GetDataType()), compat::sizes_of(info.GetShape()));
}

Value Value::real() const { return info.IsQuantized() ? widen(*this) : *this; }

std::string text_of(const Value& value, bool has_decimals) {
  std::string text;
  const auto append = [&](auto element, auto... format) {
    char digits[64];
    text.append(digits, std::to_chars(digits, std::end(digits), element, format...).ptr) += ' ';
  };
  if (is_float(value)) {
    const Value wide = widen(value);
    for (const float element : wide.tensor.values<float>())
      append(element, has_decimals ? std::chars_format::fixed : std::chars_format::general, 6);
  } else {
    with_integers(value.tensor, [&](auto elements) {
      for (const std::int64_t element : elements) append(element);
    });
  }
  return text;
}

Value read_value(const std::string& path, const Value& like, bool quantizes) try {
  const bool has_reals = quantizes && like.info.IsQuantized();
  const Value stored = has_reals ? floats_like(like) : like;
  const Value value = is_npy(path) ? read_array(path, stored) : parse(read_text(path, stored), stored);
  return has_reals ? quantize(value, like) : value;
} catch (const armnn::Exception& error) {
  fail(quote(path), ": ", error.what());
}

void write_value(const std::string& path, const Value& value) {
  if (is_npy(path)) return write_npy(path, (is_wider_in_npy(value) ? widen(value) : value).tensor);
  write_whole(path, compat::printable(value.name) + type_mark(value.info.GetDataType()) + text_of(value, false));
}

Value as_stored(const std::string& path, const Value& value) {
  return is_npy(path) ? value : parse(text_of(value, false), value);
}

void write_whole(const std::filesystem::path& path, const std::string& bytes) {
  std::error_code problem, ignored;
  // Renaming would replace a link or a device, such as /dev/stdout.
  const auto status = std::filesystem::symlink_status(path, ignored);
  const bool is_direct = exists(status) && !is_regular_file(status);
  const std::filesystem::path first = is_direct ? path.string() : concat(path.string(), '.', getpid(), ".part");
  std::ofstream file(first, std::ios::binary);
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  if (!file) problem.assign(errno != 0 ? errno : EIO, std::generic_category());
  if (!problem && !is_direct) std::filesystem::rename(first, path, problem);
  if (!problem) return;
  if (!is_direct) std::filesystem::remove(first, ignored);
  fail("cannot write ", quote(path.string()), ": ", problem.message());
}

}  // namespace ulna::execute_network
