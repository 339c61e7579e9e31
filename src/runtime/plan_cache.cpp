#include "runtime/plan_cache.hpp"

namespace ulna {
namespace {

constexpr std::size_t kMostPlans = 32;

}  // namespace

std::shared_ptr<const PlanCache::Entry> PlanCache::get(const Key& key, FunctionRef<Plan()> make) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->key == key; });
    if (found != entries_.end()) {
      std::rotate(entries_.begin(), found, found + 1);
      return entries_.front();
    }
  }
  // Made without the lock, so that callers with known shapes do not wait. Two callers may make the same plan.
  auto entry = std::make_shared<const Entry>(Entry{key, make()});
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMostPlans) entries_.pop_back();
  entries_.insert(entries_.begin(), entry);
  return entry;
}

std::vector<std::shared_ptr<const PlanCache::Entry>> PlanCache::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

}  // namespace ulna
