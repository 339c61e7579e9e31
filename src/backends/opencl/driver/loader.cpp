#include "backends/opencl/driver/loader.hpp"

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "backends/opencl/driver/driver.hpp"
#include "core/os/library.hpp"
#include "core/os/processor.hpp"

namespace ulna::opencl {
namespace {

constexpr const char* kUsualLibraries[] = {
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libmali.so",
    "libmali.so.1",
    "libGLES_mali.so",
    "/usr/lib/aarch64-linux-gnu/mali/libmali.so",
    "/vendor/lib64/libOpenCL.so",
    "/vendor/lib64/egl/libGLES_mali.so",
    "/system/vendor/lib64/libOpenCL.so",
    "/system/vendor/lib64/egl/libGLES_mali.so",
    "/usr/local/cuda/lib64/libOpenCL.so.1",
    "/opt/rocm/lib/libOpenCL.so.1",
};

constexpr std::string_view kHowToNameDriver =
    "If the driver is there but /etc/OpenCL/vendors has no file for it, as in NVIDIA's containers, write its library's "
    "name (libnvidia-opencl.so.1) into DIR/gpu.icd and set OCL_ICD_VENDORS=DIR";

/// 1 more than the fork generation of the process that first opened OpenCL, or 0.
std::atomic<unsigned> opener{0};

/// Its `platforms` may be empty.
Api bind(const os::Library& library) {
  if (library.symbol("clGetPlatformIDs") == nullptr && (library.symbol("clIcdGetPlatformIDsKHR") != nullptr ||
                                                        library.symbol("clGetExtensionFunctionAddress") != nullptr)) {
    fail(
        "it is a driver that works only through a loader. Install one (ocl-icd-libopencl1 on Debian), and name no "
        "library. {}",
        kHowToNameDriver);
  }
  Api api;
#define ULNA_BIND(name)                                                   \
  api.name = reinterpret_cast<decltype(api.name)>(library.symbol(#name)); \
  require(api.name != nullptr, "it has no {}. Name a library for OpenCL 1.2 or later", #name);
  ULNA_OPENCL_FUNCTIONS(ULNA_BIND)
#undef ULNA_BIND

  opener = os::fork_generation() + 1;
  cl_uint count = 0;
  if (api.clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return api;
  api.platforms.resize(count);
  if (api.clGetPlatformIDs(count, api.platforms.data(), nullptr) != CL_SUCCESS) api.platforms.clear();
  return api;
}

[[noreturn]] void no_platform(std::string_view library) {
  throw Unavailable(
      fmt::format("{} finds no OpenCL platform. Install the GPU's OpenCL driver, or pocl-opencl-icd to run on the "
                  "CPU. {}",
                  quote(library), kHowToNameDriver));
}

Api load_named(const std::string& name) {
  Api api;
  try {
    api = bind(os::Library::open(name));
  } catch (const Error& error) {
    fail("cannot use {} as the OpenCL library: {}", quote(name), error.what());
  }
  if (api.platforms.empty()) no_platform(name);
  return api;
}

Api load_usual() {
  // A program that links to OpenCL passes that library's objects, and Oclgrind works by being preloaded.
  if (os::Library::process().symbol("clGetPlatformIDs") != nullptr) {
    try {
      if (Api api = bind(os::Library::process()); !api.platforms.empty()) return api;
    } catch (const Error&) {
      // It has only some of the functions, and one of the usual libraries may have all.
    }
  }
  std::string_view without_platform;
  std::string first_cause;
  for (const char* name : kUsualLibraries) {
    try {
      if (Api api = bind(os::Library::open(name)); !api.platforms.empty()) return api;
      if (without_platform.empty()) without_platform = name;
    } catch (const Error& error) {
      if (first_cause.empty()) first_cause = error.what();
    }
  }
  if (!without_platform.empty()) no_platform(without_platform);
  throw Unavailable(
      fmt::format("there is no OpenCL library ({}), nor one of Mali's. Install a loader (ocl-icd-libopencl1 on Debian) "
                  "and the GPU's driver, or set ULNA_OPENCL_LIBRARY to the library's path. {}",
                  first_cause, kHowToNameDriver));
}

}  // namespace

const Api& load_api(const std::filesystem::path& library) {
  refuse_if_forked();
  std::string name = library.string();
  if (const char* variable = std::getenv("ULNA_OPENCL_LIBRARY"); name.empty() && variable != nullptr) name = variable;

  static std::mutex mutex;
  // It is never destroyed, since a Program may be a static object too.
  static auto* const loaded = new std::map<std::string, Api>;
  const std::scoped_lock lock(mutex);
  if (const auto found = loaded->find(name); found != loaded->end()) return found->second;
  return loaded->emplace(name, name.empty() ? load_usual() : load_named(name)).first->second;
}

bool is_forked() {
  const unsigned first = opener.load(std::memory_order_relaxed);
  return first != 0 && first != os::fork_generation() + 1;
}

void refuse_if_forked() {
  require(!is_forked(),
          "OpenCL cannot be used after a fork, since the parent process had opened it. Fork before the first use of "
          "OpenCL, or start a new process (\"spawn\" in Python's multiprocessing)");
}

}  // namespace ulna::opencl
