#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

void list_devices() {
  for (const Device& device : devices()) {
    fmt::print("{:8}{}{}{}\n", device.backend, device.available ? "" : "not available: ", printable(device.description),
               device.isa.empty() ? "" : ", instruction set " + device.isa);
  }
}

}  // namespace ulna::cli
