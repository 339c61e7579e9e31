#pragma once

#include "graph/model.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna {

/// A type as the public API gives it. `symbols` has the names and default sizes of unknown dimensions.
TensorInfo info_of(std::string name, const TensorType& type, const std::map<Index, Symbol>& symbols = {});

}  // namespace ulna
