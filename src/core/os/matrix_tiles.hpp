#pragma once

namespace ulna::os {

/// Asks the system to let this process use Intel's AMX registers, which it must save with each thread.
bool request_matrix_tiles();

}  // namespace ulna::os
