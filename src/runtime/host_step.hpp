#pragma once

#include "backends/accelerator.hpp"

namespace ulna {

/// Makes a step of `ref` fit for a device's stage: it then downloads what it reads, waits, runs on the host and
/// uploads what it writes. It no longer lists the values that need no memory on the device.
void wrap_host_step(const ShapedGraph& shaped, Step& step);

}  // namespace ulna
