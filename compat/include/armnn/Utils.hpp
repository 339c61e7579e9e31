#pragma once

#include <algorithm>
#include <iostream>
#include <string>

#include "armnn/TypesUtils.hpp"

namespace armnn {

enum class LogSeverity { Trace, Debug, Info, Warning, Error, Fatal };

/// Until it is called, warnings and errors go to standard error, which is also what `toDebugOutput` means.
/// It takes over Ulna's own log too.
void ConfigureLogging(bool toStandardOutput, bool toDebugOutput, LogSeverity lowest);

/// Whether the processor is a 64-bit Arm one. CpuAcc runs on others too.
bool NeonDetected();

/// ARMNN_VERSION, as the library has it.
const std::string GetVersion();

}  // namespace armnn

#define ARMNN_FALLTHROUGH __attribute__((fallthrough))
