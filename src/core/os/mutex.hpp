#pragma once

#include <mutex>

namespace ulna::os {

/// A mutex that a child of `fork` never finds locked, nor what it guards half changed: `fork` waits until no thread
/// holds one. So its holder must not fork, nor wait for a thread that may.
class Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace ulna::os
