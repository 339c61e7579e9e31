#include "runtime/debug.hpp"

#include <algorithm>

#include "armnnUtils/TensorUtils.hpp"
#include "basics/types.hpp"

namespace ulna::compat {
namespace {

/// JSON has no numbers for these.
std::string number(double value) { return std::isfinite(value) ? concat(value) : json_string(concat(value)); }

/// Takes the elements of one array from the front of `texts`.
void append_array(std::string& json, std::span<const std::int64_t> sizes, const std::string*& texts) {
  if (sizes.empty()) {
    json += *texts++;
    return;
  }
  json += '[';
  for (std::int64_t i = 0; i < sizes[0]; ++i) append_array(json.append(i > 0 ? ", " : ""), sizes.subspan(1), texts);
  json += ']';
}

/// Quantised values appear as they are stored.
void print(const Probe& probe, const armnn::ConstTensorHandle& handle) {
  const armnn::TensorInfo plain(handle.GetShape(), handle.GetTensorInfo().GetDataType());
  const auto* bytes = handle.GetConstTensor<std::uint8_t>();
  const auto floats = armnnUtils::ToFloatArray(std::vector(bytes, bytes + plain.GetNumBytes()), plain);
  const std::span values(floats.get(), plain.GetNumElements());
  const std::vector<std::int64_t> sizes = sizes_of(plain.GetShape());
  std::vector<std::string> texts;
  for (const std::int64_t size : sizes) texts.push_back(concat(size));
  for (std::size_t i = 0; i < values.size(); ++i) {
    texts.push_back(plain.GetDataType() == armnn::DataType::Signed32 ? concat(handle.GetConstTensor<std::int32_t>()[i])
                    : plain.GetDataType() == armnn::DataType::Signed64
                        ? concat(handle.GetConstTensor<std::int64_t>()[i])
                        : number(values[i]));
  }

  const std::string* next = texts.data();
  std::string json = concat("{ \"layerGuid\": ", probe.guid, ", \"layerName\": ", json_string(probe.layer),
                            ", \"outputSlot\": ", probe.slot, ", \"shape\": ");
  append_array(json, std::array<std::int64_t, 1>{std::ssize(sizes)}, next);
  if (!values.empty())
    json += concat(", \"min\": ", number(std::ranges::min(values)), ", \"max\": ", number(std::ranges::max(values)));
  append_array(json += ", \"data\": ", sizes, next);
  std::cout << json + " }\n" << std::flush;
}

void write(const Probe& probe, const Tensor& tensor) {
  constexpr std::size_t kLongestName = 100;
  std::string name = probe.layer.substr(0, kLongestName);
  std::ranges::replace_if(name, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  std::error_code ignored;  // write_npy reports what goes wrong.
  const std::filesystem::path folder = std::filesystem::temp_directory_path(ignored) / "ArmNNIntermediateLayerOutputs";
  std::filesystem::create_directory(folder, ignored);
  write_npy(folder / concat(probe.guid, "_", name, "_", probe.slot, ".npy"), tensor);
}

}  // namespace

void show(const Probe& probe, const TensorInfo& info, const Tensor& tensor,
          const armnn::DebugCallbackFunction& callback, bool to_file) {
  armnn::TensorInfo described = info_of(info);
  described.SetShape(shape_of(tensor.shape()));
  armnn::ConstTensorHandle handle(described, {std::shared_ptr<void>(), tensor.data()});
  if (callback) {
    callback(probe.guid, probe.slot, &handle);
  } else if (to_file) {
    write(probe, tensor);
  } else {
    print(probe, handle);
  }
}

}  // namespace ulna::compat
