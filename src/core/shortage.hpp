// Memory that is refused may be there the next time, so such an Error must not be kept as a fact about a model.
#pragma once

#include <string_view>

#include "core/arithmetic.hpp"

namespace ulna {

/// Throws an Error. `rest` ends its first sentence.
[[noreturn]] void refuse_memory(Index bytes, std::string_view rest);

/// How often this thread has called that. An Error's type would not survive the callers that add to its message.
Index memory_refusals();

}  // namespace ulna
