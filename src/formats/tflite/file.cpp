#include "formats/tflite/file.hpp"

namespace ulna::tflite {
namespace {

constexpr std::uint32_t kSchemaVersion = 3;

std::span<const std::byte> bytes_of(const flatbuffers::Vector<std::uint8_t>* list) {
  return list != nullptr ? std::as_bytes(std::span(list->data(), list->size())) : std::span<const std::byte>();
}

}  // namespace

File::File(const SharedBytes& bytes, ModelData& model) : flat::File(bytes), model_(model) {
  require(passes(schema::VerifyModelBuffer), "the TFLite file is cut short or damaged. Fetch or convert it again");
  root_ = schema::GetModel(bytes.bytes.data());
  if (root_->version() != kSchemaVersion) {
    unsupported("the file has version {} of the TFLite schema, not {}. Convert the model again", root_->version(),
                kSchemaVersion);
  }
}

const schema::OperatorCode& File::stored_code(const schema::Operator& op) const {
  return item(root_->operator_codes(), op.opcode_index(), "operator code");
}

schema::BuiltinOperator File::code_of(const schema::Operator& op) const {
  const schema::OperatorCode& code = stored_code(op);
  return std::max(code.builtin_code(), static_cast<schema::BuiltinOperator>(code.deprecated_builtin_code()));
}

std::string File::operator_name(const schema::Operator& op) const {
  if (is_custom(op)) return std::string(text_of(stored_code(op).custom_code()));
  const std::string name = schema::EnumNameBuiltinOperator(code_of(op));
  return name.empty() ? fmt::format("builtin {}", static_cast<int>(code_of(op))) : name;
}

std::span<const std::byte> File::past_the_flatbuffer(std::uint64_t offset, std::uint64_t size) const {
  const std::size_t total = bytes().bytes.size();
  require(offset <= total && size <= total - offset,
          "the TFLite file is cut short or damaged: {} bytes at {} lie past its end. Fetch or convert it again", size,
          offset);
  return bytes().bytes.subspan(offset, size);
}

std::span<const std::byte> File::buffer(Index index) const {
  if (index == 0) return {};
  const schema::Buffer& stored = item(root_->buffers(), index, "buffer");
  return stored.offset() > 1 ? past_the_flatbuffer(stored.offset(), stored.size()) : bytes_of(stored.data());
}

std::span<const std::byte> File::custom_options(const schema::Operator& op) const {
  if (op.large_custom_options_offset() <= 1) return bytes_of(op.custom_options());
  return past_the_flatbuffer(op.large_custom_options_offset(), op.large_custom_options_size());
}

int File::variable(const std::string& key, const Variable& if_new) {
  const auto [found, is_new] = variables_.emplace(key, static_cast<int>(model_.variables.size()));
  if (is_new) model_.variables.push_back(if_new);
  return found->second;
}

}  // namespace ulna::tflite
