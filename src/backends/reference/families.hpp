// The table of each family of reference kernels. kernels.cpp gathers them.
#pragma once

#include <vector>

#include "backends/reference/call.hpp"

namespace ulna::reference {

std::vector<Kernel> movement_kernels();
std::vector<Kernel> view_kernels();

}  // namespace ulna::reference
