// From DelegateOptions to Ulna's. Each one is honoured, or else reported.
#pragma once

#include "DelegateOptions.hpp"
#include "ulna/ulna.hpp"

namespace ulna::delegate {

struct Settings {
  /// Logs warnings. Throws if no backend is left.
  explicit Settings(const armnnDelegate::DelegateOptions& chosen);

  armnnDelegate::DelegateOptions given;
  /// With 0 threads, the interpreter's number holds.
  Options options;
};

}  // namespace ulna::delegate
