#include <fmt/core.h>

#include <utility>

#include "cli/commands.hpp"
#include "cli/text.hpp"
#include "runtime/backends.hpp"

namespace ulna::cli {

void list_devices(const Arguments& arguments) {
  bool is_first_with_id = true;
  for (const Device& device : devices(arguments.options.opencl)) {
    std::string line = printable(device.description);
    if (!device.available) line.insert(0, "not available: ");
    if (!device.isa.empty()) line += ", instruction set " + device.isa;
    if (!device.id.empty())
      line = fmt::format("{}  {}{}", device.id, line, std::exchange(is_first_with_id, false) ? " (default)" : "");
    fmt::print("{:8}{}\n", device.backend, line);
  }
}

}  // namespace ulna::cli
