// Tells what a Program does otherwise than it was asked to.
#pragma once

#include "ulna/ulna.hpp"

namespace ulna {

/// Such as "2 of 9 nodes fell back: 2 Dft on ref (cpu: ...)". Empty if none did.
std::string summarize_fallbacks(const std::vector<NodeInfo>& nodes);

void log_compiled(const Program& program, const Options& options);

}  // namespace ulna
