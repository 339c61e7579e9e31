#include "core/os/mutex.hpp"

#include <pthread.h>

namespace ulna::os {
namespace {

/// Holders of a Mutex are its readers, and `fork` is its writer. By default it lets readers past a writer that waits,
/// so mutexes may nest.
pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;

// The child's thread has another id than the one that locked the gate, so it cannot unlock it.
[[maybe_unused]] const int kRegistered =
    pthread_atfork([] { pthread_rwlock_wrlock(&fork_gate); }, [] { pthread_rwlock_unlock(&fork_gate); },
                   [] { pthread_rwlock_init(&fork_gate, nullptr); });

}  // namespace

void Mutex::lock() {
  pthread_rwlock_rdlock(&fork_gate);
  mutex_.lock();
}

void Mutex::unlock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&fork_gate);
}

}  // namespace ulna::os
