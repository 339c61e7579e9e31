#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/opencl/driver/driver.hpp"
#include "ulna/ulna.hpp"

namespace ulna::opencl {

std::unique_ptr<const Backend> make_backend(std::shared_ptr<const Driver> driver, const ulna::Options& options);

}  // namespace ulna::opencl
