// Where the debug option's tensors go.
#pragma once

#include "runtime/compiled.hpp"

namespace ulna::compat {

/// To the callback if there is one. Otherwise to a .npy file, or as a line of JSON to standard output.
void show(const Probe& probe, const TensorInfo& info, const Tensor& tensor,
          const armnn::DebugCallbackFunction& callback, bool to_file);

}  // namespace ulna::compat
