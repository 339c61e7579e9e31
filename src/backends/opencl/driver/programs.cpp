#include "backends/opencl/driver/programs.hpp"

#include <algorithm>
#include <system_error>
#include <thread>

#include "backends/opencl/driver/query.hpp"

namespace ulna::opencl {
namespace {

constexpr std::string_view kBinary = "bin";
constexpr std::size_t kMostLogBytes = 1500;

using Built = KernelProgram::Built;

bool is_oclgrind(const Connection& c) { return c.device.platform_name == "Oclgrind"; }

/// Without -w, some compilers print their warnings on the terminal, and a log would start with them. Oclgrind cannot
/// run the notes on aliasing that its compiler leaves when it inlines a function.
const char* build_options(const Connection& c) {
  return is_oclgrind(c) ? "-cl-std=CL1.2 -w -Dalways_inline=noinline" : "-cl-std=CL1.2 -w";
}

Built inspect(const KernelProgram& program, Owned<cl_program> handle) {
  const Connection& c = *program.connection;
  constexpr std::string_view kAction = "describe a kernel";
  const Owned<cl_kernel> kernel = program.make_kernel(handle.get());
  const auto arguments = query<cl_uint>(kAction, c.api.clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
  const auto get = c.api.clGetKernelWorkGroupInfo;
  auto group = query<std::size_t>(kAction, get, kernel.get(), c.device.handle, CL_KERNEL_WORK_GROUP_SIZE);
  if (c.facts.ptx > 0) {
    // NVIDIA's driver says 256 for every kernel, though it fits the registers to the size that a kernel requires.
    using Sizes = std::array<std::size_t, 3>;
    group = std::max(group,
                     query<Sizes>(kAction, get, kernel.get(), c.device.handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0]);
  }
  const auto local = query<cl_ulong>(kAction, get, kernel.get(), c.device.handle, CL_KERNEL_LOCAL_MEM_SIZE);
  const bool fits = local <= static_cast<cl_ulong>(c.facts.local_memory);
  return {std::move(handle), arguments, fits ? std::min(static_cast<Index>(group), c.facts.largest_group) : 0};
}

/// Nothing if the driver refuses the binary.
std::optional<Built> load(const KernelProgram& program, std::span<const std::byte> binary) {
  const Connection& c = *program.connection;
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  auto handle =
      own(c.api.clCreateProgramWithBinary(c.context.get(), 1, &c.device.handle, &size, &start, nullptr, &status),
          c.api.clReleaseProgram);
  try {
    check(status, "load a binary");
    check(c.api.clBuildProgram(handle.get(), 1, &c.device.handle, build_options(c), nullptr, nullptr), "load a binary");
    return inspect(program, std::move(handle));
  } catch (const Error&) {
    return {};
  }
}

/// NVIDIA's and AMD's compilers refuse such a kernel, where others build it and report its needs.
bool blames_local_memory(std::string_view log) {
  const auto has = [&](std::string_view part) { return log.find(part) != std::string_view::npos; };
  return has("uses too much shared data") || has("local memory limit exceeded") ||
         (has("local memory (") && has("exceeds limit"));
}

Built compile(const KernelProgram& program) {
  const Connection& c = *program.connection;
  const std::string action = fmt::format("build the kernel {} for {}", quote(program.entry), quote(c.facts.name));
  const char* source = program.source.c_str();
  cl_int status = CL_SUCCESS;
  auto handle =
      own(c.api.clCreateProgramWithSource(c.context.get(), 1, &source, nullptr, &status), c.api.clReleaseProgram);
  check(status, action);
  status = c.api.clBuildProgram(handle.get(), 1, &c.device.handle, build_options(c), nullptr, nullptr);
  if (status == CL_SUCCESS) return inspect(program, std::move(handle));

  const std::string log = tidy_text(
      query_list<char>(action, c.api.clGetProgramBuildInfo, handle.get(), c.device.handle, CL_PROGRAM_BUILD_LOG));
  if (blames_local_memory(log)) return {};
  fail("OpenCL cannot {}: {}. The compiler's log starts: {}", action, explain_status(status),
       log.substr(0, kMostLogBytes));
}

/// Empty if the driver gives none.
std::vector<unsigned char> binary_of(const Connection& c, cl_program handle) {
  constexpr std::string_view kAction = "give a kernel's binary";
  try {
    // A program has an entry for each device of its context.
    const auto devices = query_list<cl_device_id>(kAction, c.api.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
    const auto sizes = query_list<std::size_t>(kAction, c.api.clGetProgramInfo, handle, CL_PROGRAM_BINARY_SIZES);
    const std::size_t ours = std::ranges::find(devices, c.device.handle) - devices.begin();
    if (ours >= sizes.size()) return {};
    std::vector<std::vector<unsigned char>> binaries(sizes.size());
    std::vector<unsigned char*> starts;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      binaries[i].resize(sizes[i]);
      starts.push_back(binaries[i].data());
    }
    check(c.api.clGetProgramInfo(handle, CL_PROGRAM_BINARIES, std::span(starts).size_bytes(), starts.data(), nullptr),
          kAction);
    return std::move(binaries[ours]);
  } catch (const Error&) {
    return {};
  }
}

/// On this thread and on up to `count - 1` others.
void run_on_threads(Index count, const std::function<void()>& work) {
  std::vector<std::jthread> others;
  try {
    while (std::ssize(others) + 1 < count) others.emplace_back(work);
  } catch (const std::system_error&) {
    // Those that did start share the work.
  }
  work();
}

}  // namespace

const Built& KernelProgram::require_built() const {
  if (!is_built.load(std::memory_order_acquire)) fail("the kernel {} is used before it is built", quote(entry));
  return built;
}

Owned<cl_kernel> KernelProgram::make_kernel(cl_program handle) const {
  cl_int status = CL_SUCCESS;
  auto kernel = own(connection->api.clCreateKernel(handle, entry.c_str(), &status), connection->api.clReleaseKernel);
  if (status != CL_SUCCESS) fail_with_status(status, fmt::format("make the kernel {}", quote(entry)));
  return kernel;
}

const KernelProgram& Programs::program(std::string_view entry, const SharedSource& source, std::string_view macros) {
  refuse_if_forked();
  Hasher hasher;
  hasher.add(entry);
  hasher.add(source.digest);
  hasher.add(macros);
  hasher.add(build_options(connection_));
  const Digest key = hasher.digest();

  const std::scoped_lock lock(programs_mutex_);
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
  // Whatever may run out of memory comes before the program is listed.
  std::string name(entry);
  std::string text = std::string(macros) + source.text;
  KernelProgram& program = programs_[key];
  program.connection = &connection_;
  program.index = programs_.size() - 1;
  program.entry = std::move(name);
  program.key = key;
  program.source = std::move(text);
  return program;
}

void Programs::build_once(const KernelProgram& program) const {
  const std::scoped_lock lock(program.mutex);
  if (program.is_built) return;
  std::optional<Built> built;
  if (const auto binary = cache_.read(program.key, kBinary)) built = load(program, binary->bytes);
  if (!built) {
    built = compile(program);
    // Asking for the binary makes PoCL compile more.
    if (cache_.is_on() && built->handle) {
      const std::vector<unsigned char> binary = binary_of(connection_, built->handle.get());
      if (!binary.empty()) cache_.write(program.key, kBinary, std::as_bytes(std::span(binary)));
    }
  }
  program.built = std::move(*built);
  std::string().swap(program.source);
  program.is_built.store(true, std::memory_order_release);
}

void Programs::build(std::span<const KernelProgram* const> programs) {
  refuse_if_forked();
  std::vector<const KernelProgram*> missing;
  for (const KernelProgram* program : programs) {
    if (!program->is_built.load(std::memory_order_acquire)) missing.push_back(program);
  }
  if (missing.empty()) return;
  std::ranges::sort(missing, {}, &KernelProgram::index);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());

  const int total = static_cast<int>(missing.size());
  int reported = 0;
  const auto report = [&] {
    const std::scoped_lock lock(progress_mutex_);
    if (progress_) progress_(reported++, total);
  };
  report();
  std::atomic<int> next{0};
  std::vector<std::exception_ptr> failures(total);
  // Oclgrind's compiler crashes when two threads use it.
  const bool builds_alone = total == 1 || is_oclgrind(connection_);
  run_on_threads(builds_alone ? 1 : std::min(total, plan_threads().size), [&] {
    for (int i = next++; i < total; i = next++) {
      try {
        build_once(*missing[i]);
        report();
      } catch (...) {
        failures[i] = std::current_exception();
        next = total;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace ulna::opencl
