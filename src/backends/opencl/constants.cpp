#include "backends/opencl/constants.hpp"

#include "backends/constant_keys.hpp"

namespace ulna::opencl {

std::shared_ptr<const DeviceMemory> Constants::get(const WeightStore::Key& key,
                                                   FunctionRef<std::shared_ptr<const DeviceMemory>()> make) {
  const std::scoped_lock lock(mutex_);
  auto& memory = uploaded_[{key.source, key.companion, key.format, key.parameters.to_vector()}];
  if (!memory) memory = make();
  return memory;
}

std::shared_ptr<const DeviceMemory> Constants::packed(const WeightStore::Key& key, Index size,
                                                      FunctionRef<void(std::byte*)> fill) {
  return get(key, [&] {
    // Padding can make a small constant huge, and then the host should not fill it first.
    require(size <= driver_.facts().largest_allocation,
            "its weights take {} bytes once packed, and {} allows {} in one piece. Use the backend cpu", size,
            quote(driver_.facts().name), driver_.facts().largest_allocation);
    const Buffer buffer = Buffer::zeros(size);
    fill(buffer.data());
    return driver_.upload({buffer.data(), static_cast<std::size_t>(size)});
  });
}

std::shared_ptr<const DeviceMemory> Constants::as_is(std::span<const std::byte> bytes) {
  return get(uploaded_key(bytes), [&] { return driver_.upload(bytes); });
}

}  // namespace ulna::opencl
