#include "runtime/backends.hpp"

#include "backends/cpu/backend.hpp"
#include "backends/opencl/backend.hpp"
#include "backends/reference/backend.hpp"
#include "core/os/processor.hpp"
#include "core/thread_pool.hpp"

namespace ulna {
namespace {

constexpr std::string_view kChoices = "The backends are cpu, opencl and ref";

void add_backend(const std::string& name, const Options& options, Backends& backends) {
  if (name == "cpu") {
    backends.list.push_back(cpu::make_backend(cpu::chosen_isa(), options));
  } else if (name == "ref") {
    backends.list.push_back(std::make_unique<const reference::ReferenceBackend>());
  } else {
    require(name == "opencl", "there is no backend {}. {}", quote(name), kChoices);
    try {
      const auto start = std::chrono::steady_clock::now();
      backends.driver = opencl::open_driver(options.opencl, options.cache);
      backends.driver_start = std::chrono::steady_clock::now() - start;
      backends.list.push_back(opencl::make_backend(backends.driver, options));
    } catch (const opencl::Unavailable& error) {
      require(std::ranges::count(options.backends, name) < std::ssize(options.backends),
              "the backend opencl is not available: {}", error.what());
      backends.missing = fmt::format("opencl: {}", error.what());
      backends.missing_at = backends.list.size();
    }
  }
}

}  // namespace

const Backend* Backends::on_device() const {
  const auto found = std::ranges::find_if(list, [](const auto& backend) { return backend->accelerator() != nullptr; });
  return found != list.end() ? found->get() : nullptr;
}

std::string Backends::fallback_reason(const NodePlacement& placement) const {
  const auto is_chosen = [&](const auto& backend) { return backend.get() == placement.backend; };
  if (missing.empty() || std::ranges::any_of(std::span(list).first(missing_at), is_chosen))
    return placement.fallback_reason;
  return missing + (placement.fallback_reason.empty() ? "" : "; ") + placement.fallback_reason;
}

Backends make_backends(const Options& options) {
  require(!options.backends.empty(), "no backend is listed. {}", kChoices);
  std::vector<std::string> names = options.backends;
  // Nothing gets past ref, so a list that has it needs no more.
  if (options.fallback && std::ranges::count(names, "ref") == 0) names.insert(names.end(), {"cpu", "ref"});
  Backends backends;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) == name) add_backend(*name, options, backends);
  }
  const Backend& first = *backends.list[0];
  require(options.fallback || first.precision() == options.precision,
          "{} cannot multiply in {} on this machine. Use --precision fp32, or allow the fallback", first.name(),
          options.precision == Precision::Float16 ? "fp16" : "bf16");
  return backends;
}

std::vector<Device> devices() { return devices({}); }

std::vector<Device> devices(const opencl::Options& options) {
  std::vector<Device> list = {
      {.backend = "cpu",
       .available = true,
       .description = fmt::format("{}, {} threads", os::cpu_name(), plan_threads().size),
       .isa = std::string(cpu::name_of(cpu::chosen_isa()))},
      {.backend = "ref", .available = true, .description = "plain reference loops, one thread"}};
  try {
    for (const opencl::ListedDevice& device : opencl::list_devices(options))
      list.push_back(
          {.backend = "opencl", .available = device.is_usable, .description = device.description, .id = device.id});
  } catch (const Error& error) {
    list.push_back({.backend = "opencl", .available = false, .description = error.what()});
  }
  return list;
}

}  // namespace ulna
