#pragma once

#include <iostream>
#include <memory>

#include "armnn/Types.hpp"

namespace armnn {

/// While it is enabled, it keeps the time of each step of each run. Any thread may call it.
class IProfiler {
 public:
  virtual void EnableProfiling(bool enabled) = 0;
  virtual bool IsProfilingEnabled() = 0;
  /// Whether Print describes the steps too, or only.
  virtual void EnableNetworkDetailsToStdOut(ProfilingDetailsMethod method) = 0;
  /// As JSON.
  virtual void Print(std::ostream& out) const = 0;
  /// As a table.
  virtual void AnalyzeEventsAndWriteResults(std::ostream& out) const = 0;

 protected:
  virtual ~IProfiler() = default;
};

}  // namespace armnn
