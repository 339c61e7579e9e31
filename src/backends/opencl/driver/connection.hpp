// What a driver's buffers, programs and queues have in common. Each of them keeps it alive.
#pragma once

#include <atomic>

#include "backends/opencl/driver/device_choice.hpp"
#include "backends/opencl/driver/loader.hpp"

namespace ulna::opencl {

class Driver;

/// A context, and the one device of it that is used.
struct Connection {
  explicit Connection(const Options& options);

  Owned<cl_command_queue> make_queue(cl_command_queue_properties properties = 0) const;
  /// Whether the host reaches buffers for transfer by mapping them, rather than through pinned copies.
  bool maps_transfers() const { return facts.is_mobile || device.shares_memory; }

  const Api& api;
  DeviceReport device;
  DeviceFacts facts;
  Owned<cl_context> context;
  /// Bytes in the buffers that Ulna has made. Drivers allocate lazily, and would find out too late that they are full.
  mutable std::atomic<Index> allocated{0};
};

/// `driver` comes from open_driver.
const std::shared_ptr<const Connection>& connection_of(const Driver& driver);

}  // namespace ulna::opencl
