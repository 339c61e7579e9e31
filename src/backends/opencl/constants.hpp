#pragma once

#include <map>
#include <mutex>

#include "backends/opencl/driver/driver.hpp"
#include "backends/weight_store.hpp"

namespace ulna::opencl {

/// A Program's weights on the device, uploaded once however many shapes and Runners there are. Thread-safe.
class Constants {
 public:
  explicit Constants(const Driver& driver) : driver_(driver) {}

  /// `fill` gets `size` zeros to write over.
  std::shared_ptr<const DeviceMemory> packed(const WeightStore::Key& key, Index size,
                                             FunctionRef<void(std::byte*)> fill);
  std::shared_ptr<const DeviceMemory> as_is(std::span<const std::byte> bytes);

 private:
  std::shared_ptr<const DeviceMemory> get(const WeightStore::Key& key,
                                          FunctionRef<std::shared_ptr<const DeviceMemory>()> make);

  const Driver& driver_;
  std::mutex mutex_;
  std::map<std::tuple<const void*, const void*, std::string_view, std::vector<Index>>,
           std::shared_ptr<const DeviceMemory>>
      uploaded_;
};

}  // namespace ulna::opencl
