// Shared libraries that are opened at run time.
#pragma once

#include <string>

namespace ulna::os {

/// It is never closed, since a driver's threads and exit handlers outlive its last user.
class Library {
 public:
  /// A name without a slash is looked for where the system keeps libraries. The message of an error is the system's.
  static Library open(const std::string& name);
  /// The program, with all that it links to or has preloaded.
  static Library process();

  /// Null if there is none.
  void* symbol(const char* name) const;

 private:
  explicit Library(void* handle) : handle_(handle) {}
  void* handle_;
};

}  // namespace ulna::os
