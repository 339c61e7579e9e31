#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.hpp"
#include "core/function_ref.hpp"
#include "core/shape.hpp"

namespace ulna {

class Team;
class WeightCache;

/// What a Program makes of its constants, once, however many shapes it meets. Thread-safe. Results live as long as
/// the store.
class WeightStore {
 public:
  struct Key {
    /// What the contents come from: a constant's data, or a node. It must live as long as the store.
    const void* source;
    /// A literal.
    std::string_view format;
    /// All else that the contents depend on, the Program's options aside. Never an address.
    Ints parameters = {};
    /// A second source, if there is one. It may also be a constant's Quantization.
    const void* companion = nullptr;
  };

  WeightStore();
  WeightStore(const WeightStore&) = delete;
  WeightStore& operator=(const WeightStore&) = delete;
  ~WeightStore();

  /// For small tables, and for whatever holds a pointer.
  const Buffer& get(const Key& key, FunctionRef<Buffer()> make);

  /// For weights: `size` aligned bytes that hold no pointer. They may come from the cache on disk in place of `fill`,
  /// and the sources' pages of the model file are given back afterwards. `fill` must not use the store.
  const std::byte* packed(const Key& key, Index size, const Team& team, FunctionRef<void(std::byte* to)> fill);

  Index byte_size() const;

  enum class Side : std::uint8_t { Host, Device };
  /// For plans that never run. From now on `packed` only counts, and what it returns must not be read.
  void count_only();
  bool only_counts() const;
  /// Adds to `counted_bytes`, once for each key.
  void count(const Key& key, Index size, Side side);
  Index counted_bytes(Side side) const;

  /// Makes a source known, with the constants that it stands for. The order of these calls is what names a source in
  /// the cache, where one that is not known never goes. Like `set_cache`, it is for before the store's first use.
  void add_source(const void* source, std::vector<std::span<const std::byte>> constants);
  void set_cache(std::unique_ptr<WeightCache> cache);
  /// Null without one.
  const WeightCache* cache() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ulna
