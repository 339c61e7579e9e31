// An OpenCL library that passes every call on to the real one, but for those that a test takes over.
#pragma once

#include <functional>

#include "backends/opencl/driver/loader.hpp"

namespace ulna::test {

/// The library exports one, as `ulna_mock`.
struct Mock {
  const opencl::Api* real = nullptr;
#define ULNA_DECLARE(name) std::function<decltype(::name)> name = {};
  ULNA_OPENCL_FUNCTIONS(ULNA_DECLARE)
#undef ULNA_DECLARE
};

}  // namespace ulna::test
