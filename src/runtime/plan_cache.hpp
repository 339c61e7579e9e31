#pragma once

#include <memory>
#include <vector>

#include "core/function_ref.hpp"
#include "core/os/mutex.hpp"
#include "runtime/plan.hpp"

namespace ulna {

/// The plans that one stage has used most recently. Thread-safe.
class PlanCache {
 public:
  /// The types and shapes of the stage's inputs, and the values of those that set shapes.
  using Key = std::vector<Index>;
  struct Entry {
    Key key;
    Plan plan;
  };

  std::shared_ptr<const Entry> get(const Key& key, FunctionRef<Plan()> make);
  std::vector<std::shared_ptr<const Entry>> entries() const;

 private:
  mutable os::Mutex mutex_;
  /// The most recent first.
  std::vector<std::shared_ptr<const Entry>> entries_;
};

}  // namespace ulna
