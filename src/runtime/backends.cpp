#include "runtime/backends.hpp"

#include "backends/cpu/backend.hpp"
#include "backends/reference/backend.hpp"
#include "core/os/processor.hpp"
#include "core/thread_pool.hpp"

namespace ulna {
namespace {

std::unique_ptr<const Backend> make_backend(const std::string& name, const Options& options) {
  if (name == "cpu") return cpu::make_backend(cpu::chosen_isa(), options);
  if (name == "ref") return std::make_unique<const reference::ReferenceBackend>();
  fail("there is no backend {}. This build has cpu and ref", quote(name));
}

}  // namespace

std::vector<std::unique_ptr<const Backend>> make_backends(const Options& options) {
  require(!options.backends.empty(), "no backend is listed. This build has cpu and ref");
  std::vector<std::string> names = options.backends;
  // Nothing gets past ref, so a list that has it needs no more.
  if (options.fallback && std::ranges::count(names, "ref") == 0) names.insert(names.end(), {"cpu", "ref"});
  std::vector<std::unique_ptr<const Backend>> backends;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) == name) backends.push_back(make_backend(*name, options));
  }
  require(options.fallback || backends[0]->precision() == options.precision,
          "{} cannot multiply in {} on this machine. Use --precision fp32, or allow the fallback", backends[0]->name(),
          options.precision == Precision::Float16 ? "fp16" : "bf16");
  return backends;
}

std::vector<Device> devices() {
  return {{.backend = "cpu",
           .available = true,
           .description = fmt::format("{}, {} threads", os::cpu_name(), plan_threads().size),
           .isa = std::string(cpu::name_of(cpu::chosen_isa()))},
          {.backend = "ref", .available = true, .description = "plain reference loops, one thread"}};
}

}  // namespace ulna
