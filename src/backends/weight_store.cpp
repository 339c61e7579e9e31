#include "backends/weight_store.hpp"

namespace ulna {

bool WeightStore::Before::operator()(const Key& a, const Key& b) const {
  if (a.source != b.source) return std::less<>()(a.source, b.source);
  if (a.format != b.format) return a.format < b.format;
  return std::ranges::lexicographical_compare(a.parameters, b.parameters);
}

const Buffer& WeightStore::get(const Key& key, FunctionRef<Buffer()> make) {
  const std::scoped_lock lock(mutex_);
  const auto found = buffers_.find(key);
  return found != buffers_.end() ? found->second : buffers_.emplace(key, make()).first->second;
}

Index WeightStore::byte_size() const {
  const std::scoped_lock lock(mutex_);
  Index bytes = 0;
  for (const auto& [key, buffer] : buffers_) bytes += buffer.size();
  return bytes;
}

}  // namespace ulna
