#include "backends/opencl/driver/connection.hpp"

#include "backends/opencl/driver/lowered_limits.hpp"
#include "backends/opencl/driver/query.hpp"

namespace ulna::opencl {

Connection::Connection(const Options& options)
    : api(load_api(options.library)), device(choose_device(query_devices(api, options.context), options.device)) {
  LoweredLimits::apply(device);
  facts = facts_of(device, options.profile);
  if (options.context != nullptr) {
    check(api.clRetainContext(options.context), "retain the given context");
    context = own(options.context, api.clReleaseContext);
    return;
  }
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(device.platform), 0};
  cl_int status = CL_SUCCESS;
  context = own(api.clCreateContext(properties, 1, &device.handle, nullptr, nullptr, &status), api.clReleaseContext);
  check(status, fmt::format("open {}", quote(device.name)));
}

Owned<cl_command_queue> Connection::make_queue(cl_command_queue_properties properties) const {
  refuse_if_forked();
  cl_int status = CL_SUCCESS;
  auto queue =
      own(api.clCreateCommandQueue(context.get(), device.handle, properties, &status), api.clReleaseCommandQueue);
  check(status, "make a queue");
  return queue;
}

}  // namespace ulna::opencl
