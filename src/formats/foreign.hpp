#pragma once

#include <string_view>

namespace ulna {

/// Throws, saying what the file is and what to do, if it is of a kind that people mistake for a model.
void refuse_foreign_file(std::string_view file);

}  // namespace ulna
