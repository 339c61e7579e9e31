// Asks OpenCL about its objects.
#pragma once

#include <string>
#include <vector>

#include "backends/opencl/driver/device_choice.hpp"
#include "backends/opencl/driver/loader.hpp"
#include "backends/opencl/driver/status.hpp"

namespace ulna::opencl {

/// `get` is one of the clGet...Info functions, and `what` are its arguments up to the property.
template <class T, class Get, class... What>
T query(std::string_view action, Get get, What... what) {
  T value{};
  check(get(what..., sizeof(T), &value, nullptr), action);
  return value;
}

template <class T, class Get, class... What>
std::vector<T> query_list(std::string_view action, Get get, What... what) {
  std::size_t bytes = 0;
  check(get(what..., 0, nullptr, &bytes), action);
  std::vector<T> values(bytes / sizeof(T));
  if (!values.empty()) check(get(what..., values.size() * sizeof(T), values.data(), nullptr), action);
  return values;
}

/// On one line, without control characters or spaces at its ends.
std::string tidy_text(const std::vector<char>& text);

/// Ranked. They are those of `context`, unless that is null.
std::vector<DeviceReport> query_devices(const Api& api, cl_context context);

}  // namespace ulna::opencl
