// Any bytes as each kind of input that Ulna reads itself: .npy, raw bytes, labels, and numbers as text for either
// command.
#include <cstddef>

#include "armnn/Exceptions.hpp"
#include "cli/fit.hpp"
#include "cli/labels.hpp"
#include "core/os/topology.hpp"
#include "formats/npy.hpp"
#include "scratch_file.hpp"
#include "tensor_files.hpp"
#include "ulna/builder.hpp"

namespace {

using namespace ulna;

void unless_refused(const auto& read) try { read(); } catch (const Error&) {
  return;
}

/// The last bytes choose it, since those of a .npy file are free.
TensorInfo input_for(std::span<const std::byte> file) {
  const auto choice = [&](std::size_t back) { return back < file.size() ? static_cast<int>(file.rbegin()[back]) : 0; };
  TensorInfo input{.name = "x", .dtype = static_cast<DType>(choice(0) % (static_cast<int>(DType::Bool) + 1))};
  if (choice(1) % 7 < 6) {
    input.shape.emplace();
    for (int axis = 0; axis < choice(1) % 7; ++axis)
      input.shape->push_back({.size = choice(2 + axis) % 6 - 1, .dynamic = choice(2 + axis) % 6 == 0});
  }
  return input;
}

/// The text's length chooses the tensor, since all of its bytes are read.
void read_for_execute_network(const std::string& text) try {
  constexpr std::size_t kTypes = static_cast<std::size_t>(armnn::DataType::Signed64) + 1;
  const auto type = static_cast<armnn::DataType>(text.size() % kTypes);
  const std::size_t rest = text.size() / kTypes;
  const execute_network::Value like("x", 0,
                                    {armnn::TensorShape{1, 1 + static_cast<unsigned>(rest % 3)}, type, 0.5F, 1});
  static const std::filesystem::path path = fuzz::scratch_path("tensor.txt");
  fuzz::replace_file(path, text);
  execute_network::as_stored(path, execute_network::read_value(path, like, rest % 2 == 0));
} catch (const armnn::Exception&) {
  return;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::span file = std::as_bytes(std::span(data, size));
  const std::string text(data, data + size);
  const TensorInfo input = input_for(file);
  unless_refused([&] {
    const Tensor array = parse_npy(file);
    ModelBuilder builder(21);
    const auto x = builder.input("x", array.dtype(), array.shape());
    Runner(compile(builder.build({{"y", builder.add("Identity", {x})}}), {.threads = 1})).run({array});
    cli::fit_array(array, input);
    cli::fit_array(array, {.name = "x", .dtype = input.dtype});
  });
  if (is_npy(file)) return 0;
  cli::Notes notes;
  unless_refused([&] { cli::parse_labels(file, notes); });
  unless_refused([&] { cli::fit_raw(file, input); });
  unless_refused([&] {
    if (const auto typed = cli::parse_typed_tensor(text, size % 2 == 0)) cli::fit_array(*typed, input);
  });
  read_for_execute_network(text);
  os::parse_cpu_list(text);
  return 0;
}
