// Kernels' sources, and building them.
#pragma once

#include <map>
#include <mutex>

#include "backends/opencl/driver/connection.hpp"
#include "backends/opencl/driver/disk_cache.hpp"
#include "backends/opencl/driver/driver.hpp"

namespace ulna::opencl {

class KernelProgram {
 public:
  const Connection* connection = nullptr;
  /// Counts a driver's programs from 0, so that a queue finds its kernels in an array.
  std::size_t index = 0;
  std::string entry;
  Digest key = {};

  /// Once `is_built` is set, `built` never changes. Until then both it and `source` belong to the holder of `mutex`.
  struct Built {
    /// Null if the compiler found that it needs too much local memory.
    Owned<cl_program> handle;
    std::size_t arguments = 0;
    Index largest_group = 0;
  };
  mutable std::mutex mutex;
  mutable std::string source;
  mutable Built built;
  mutable std::atomic<bool> is_built{false};

  /// Throws if it is not built.
  const Built& require_built() const;
  Owned<cl_kernel> make_kernel(cl_program handle) const;
};

/// Thread-safe.
class Programs {
 public:
  Programs(const Connection& connection, const DiskCache& cache, std::function<void(int, int)> progress)
      : connection_(connection), cache_(cache), progress_(std::move(progress)) {}

  /// As Driver's.
  const KernelProgram& program(std::string_view entry, const SharedSource& source, std::string_view macros);
  void build(std::span<const KernelProgram* const> programs);

 private:
  void build_once(const KernelProgram& program) const;

  const Connection& connection_;
  const DiskCache& cache_;
  std::function<void(int, int)> progress_;
  std::mutex progress_mutex_;
  std::mutex programs_mutex_;
  std::map<Digest, KernelProgram> programs_;
};

}  // namespace ulna::opencl
