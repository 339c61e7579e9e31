#pragma once

#include <stdexcept>

#define ULNA_API __attribute__((visibility("default")))

namespace ulna {

/// All that Ulna refuses or fails to do, apart from running out of memory. `what()` is one message for a person:
/// the file, node and operator where there is one, then the cause and the remedy.
class ULNA_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A run was stopped by Runner::cancel_when.
class ULNA_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace ulna
