#pragma once

#include <map>
#include <mutex>
#include <string_view>

#include "core/buffer.hpp"
#include "core/function_ref.hpp"
#include "core/shape.hpp"

namespace ulna {

/// What a Program makes of its constants, once, however many shapes it meets. Thread-safe.
class WeightStore {
 public:
  struct Key {
    /// What the contents come from: a constant's data, or a node. It must live as long as the store.
    const void* source;
    /// A literal.
    std::string_view format;
    /// All else that the contents depend on.
    Ints parameters = {};
  };

  /// The result lives as long as the store.
  const Buffer& get(const Key& key, FunctionRef<Buffer()> make);

  Index byte_size() const;

 private:
  struct Before {
    bool operator()(const Key& a, const Key& b) const;
  };
  mutable std::mutex mutex_;
  std::map<Key, Buffer, Before> buffers_;
};

}  // namespace ulna
