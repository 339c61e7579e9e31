#include "backends/weight_store.hpp"

#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <unordered_map>

#include "backends/weight_cache.hpp"
#include "core/os/file.hpp"
#include "core/os/memory.hpp"
#include "core/os/mutex.hpp"

namespace ulna {
namespace {

/// Anything smaller is packed in less time than it takes to map a file, or to give pages back.
constexpr Index kLeastWorthACall = 32 << 10;

struct Before {
  bool operator()(const WeightStore::Key& a, const WeightStore::Key& b) const {
    if (a.source != b.source) return std::less<>()(a.source, b.source);
    if (a.companion != b.companion) return std::less<>()(a.companion, b.companion);
    if (a.format != b.format) return a.format < b.format;
    return std::ranges::lexicographical_compare(a.parameters, b.parameters);
  }
};

/// Puts weights side by side, so that they can share huge pages: faulting small ones in takes longer than packing.
class Slabs {
 public:
  std::byte* take(Index size) {
    const Index room = round_up(size, kAlignment);
    const Index taken = checked_add(taken_, room);
    // A small model should not pay for a whole huge page, nor a caller's allocator for what is never touched.
    if (taken <= os::kHugePage || UseAllocator::is_callers()) {
      buffers_.emplace_back(size);
      taken_ = taken;
      return buffers_.back().data();
    }
    MemoryCharge charge(room);
    if (room > left_) {
      // Pages that are never touched cost nothing.
      const Index slab = std::max(room, std::min(8 * taken, kLargestSlab));
      std::byte* start = buffers_.emplace_back(Buffer::uncounted(slab + os::kHugePage)).data();
      next_ = start + -reinterpret_cast<std::uintptr_t>(start) % os::kHugePage;
      left_ = slab;
    }
    charges_.push_back(std::move(charge));
    taken_ = taken;
    left_ -= room;
    return std::exchange(next_, next_ + room);
  }

 private:
  static constexpr Index kLargestSlab = 128 << 20;
  std::vector<Buffer> buffers_;
  std::vector<MemoryCharge> charges_;
  std::byte* next_ = nullptr;
  Index left_ = 0;
  Index taken_ = 0;
};

}  // namespace

struct WeightStore::State {
  struct Source {
    Index number;
    std::vector<std::span<const std::byte>> constants;
  };

  /// The key in terms that hold in another process.
  std::optional<Digest> name_in_cache(const Key& key) const {
    Hasher name;
    for (const void* address : {key.source, key.companion}) {
      const auto found = sources.find(address);
      if (address != nullptr && found == sources.end()) return {};
      name.add(address != nullptr ? found->second.number : -1);
    }
    name.add(key.format);
    for (const Index parameter : key.parameters) name.add(parameter);
    return name.digest();
  }

  void release_pages_of(const Key& key) const {
    for (const void* address : {key.source, key.companion}) {
      const auto found = sources.find(address);
      if (found == sources.end()) continue;
      for (const auto& constant : found->second.constants) {
        if (std::ssize(constant) >= kLeastWorthACall) os::release_mapped_pages(constant);
      }
    }
  }

  os::Mutex mutex;
  std::map<Key, Buffer, Before> buffers;
  std::map<Key, SharedBytes, Before> packed;
  Slabs slabs;
  std::unordered_map<const void*, Source> sources;
  Index sources_added = 0;
  std::unique_ptr<WeightCache> cache;
  bool only_counts = false;
  /// By side.
  std::array<std::map<Key, Index, Before>, 2> counted;
};

WeightStore::WeightStore() : state_(std::make_unique<State>()) {}
WeightStore::~WeightStore() = default;

const Buffer& WeightStore::get(const Key& key, FunctionRef<Buffer()> make) {
  const std::scoped_lock lock(state_->mutex);
  if (const auto found = state_->buffers.find(key); found != state_->buffers.end()) return found->second;
  const Buffer& made = state_->buffers.emplace(key, make()).first->second;
  if (made.size() >= kLeastWorthACall) state_->release_pages_of(key);
  return made;
}

const std::byte* WeightStore::packed(const Key& key, Index size, const Team& team, FunctionRef<void(std::byte*)> fill) {
  State& state = *state_;
  if (state.only_counts) {
    count(key, size, Side::Host);
    return reinterpret_cast<const std::byte*>(&state);
  }
  const std::scoped_lock lock(state.mutex);
  if (const auto found = state.packed.find(key); found != state.packed.end()) return found->second.bytes.data();
  const auto name = state.cache && size >= kLeastWorthACall ? state.name_in_cache(key) : std::nullopt;
  SharedBytes result = name ? state.cache->find(*name, size, team) : SharedBytes{};
  if (!result.owner) {
    std::byte* to = state.slabs.take(size);
    // Padding that `fill` leaves alone must not carry this process's old memory into a file.
    if (name) std::memset(to, 0, size);
    fill(to);
    result.bytes = {to, static_cast<std::size_t>(size)};
    state.release_pages_of(key);
    if (name) state.cache->keep(*name, result.bytes, team);
  }
  return state.packed.emplace(key, std::move(result)).first->second.bytes.data();
}

Index WeightStore::byte_size() const {
  const std::scoped_lock lock(state_->mutex);
  Index bytes = 0;
  for (const auto& [key, buffer] : state_->buffers) bytes += buffer.size();
  for (const auto& [key, weights] : state_->packed) bytes += std::ssize(weights.bytes);
  return bytes;
}

void WeightStore::count_only() { state_->only_counts = true; }

bool WeightStore::only_counts() const { return state_->only_counts; }

void WeightStore::count(const Key& key, Index size, Side side) {
  const std::scoped_lock lock(state_->mutex);
  state_->counted[static_cast<std::size_t>(side)].emplace(key, size);
}

Index WeightStore::counted_bytes(Side side) const {
  const std::scoped_lock lock(state_->mutex);
  Index bytes = 0;
  for (const auto& [key, size] : state_->counted[static_cast<std::size_t>(side)]) bytes = checked_add(bytes, size);
  return bytes;
}

void WeightStore::add_source(const void* source, std::vector<std::span<const std::byte>> constants) {
  state_->sources.try_emplace(source, State::Source{state_->sources_added++, std::move(constants)});
}

void WeightStore::set_cache(std::unique_ptr<WeightCache> cache) { state_->cache = std::move(cache); }

const WeightCache* WeightStore::cache() const { return state_->cache.get(); }

}  // namespace ulna
