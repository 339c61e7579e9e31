// Any bytes as each kind of input that Ulna reads itself: .npy, raw bytes, labels, and numbers as text.
#include <cstddef>

#include "cli/fit.hpp"
#include "cli/labels.hpp"
#include "core/os/topology.hpp"
#include "formats/npy.hpp"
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
  os::parse_cpu_list(text);
  return 0;
}
