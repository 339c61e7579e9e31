#include "backends/opencl/driver/driver.hpp"

#include <cstring>

#include "backends/opencl/driver/programs.hpp"
#include "backends/opencl/driver/query.hpp"
#include "backends/opencl/driver/queue.hpp"

namespace ulna::opencl {
namespace {

constexpr std::string_view kTuning = "tuned";

Digest identity_of(const DeviceReport& device) {
  Hasher hasher;
  hasher.add(device.platform_name);
  hasher.add(device.name);
  hasher.add(device.versions);
  // Adreno's models all have one name.
  hasher.add(device.compute_units);
  return hasher.digest();
}

class OpenDriver final : public Driver {
 public:
  OpenDriver(const Options& options, const std::filesystem::path& cache)
      : connection_(std::make_shared<Connection>(options)),
        uploads_(connection_->make_queue()),
        cache_(cache, identity_of(connection_->device)),
        programs_(*connection_, cache_, options.progress) {}

  const std::shared_ptr<const Connection>& connection() const { return connection_; }
  const DeviceFacts& facts() const override { return connection_->facts; }

  std::unique_ptr<Queue> make_queue() const override {
    return std::make_unique<CommandQueue>(connection_, connection_->make_queue());
  }

  std::shared_ptr<const DeviceMemory> allocate(Index bytes) const override {
    return std::make_shared<Memory>(connection_, bytes, 0);
  }

  std::shared_ptr<const DeviceMemory> allocate_for_transfer(Index bytes) const override {
    return std::make_shared<Memory>(connection_, bytes, connection_->maps_transfers() ? CL_MEM_ALLOC_HOST_PTR : 0);
  }

  std::shared_ptr<const DeviceMemory> upload(std::span<const std::byte> bytes) const override {
    // With CL_MEM_COPY_HOST_PTR, drivers keep a second copy on the host, and move it only when a kernel needs it.
    auto memory = std::make_shared<Memory>(connection_, std::ssize(bytes), 0);
    if (bytes.empty()) return memory;
    const Api& api = connection_->api;
    const std::scoped_lock lock(uploads_mutex_);
    const cl_int status = api.clEnqueueWriteBuffer(uploads_.get(), memory->handle(), CL_FALSE, 0, bytes.size(),
                                                   bytes.data(), 0, nullptr, nullptr);
    check(status == CL_SUCCESS ? api.clFinish(uploads_.get()) : status, "copy constants to the device");
    return memory;
  }

  const KernelProgram& program(std::string_view entry, const SharedSource& source,
                               std::string_view macros) const override {
    return programs_.program(entry, source, macros);
  }
  void build(std::span<const KernelProgram* const> programs) const override { programs_.build(programs); }
  bool is_built(const KernelProgram& program) const override { return program.is_built; }
  Index largest_group(const KernelProgram& program) const override { return program.require_built().largest_group; }

  std::optional<int> tuned(const Digest& key) const override {
    refuse_if_forked();
    const std::scoped_lock lock(tuned_mutex_);
    if (const auto found = tuned_.find(key); found != tuned_.end()) return found->second;
    int choice = 0;
    const std::optional<SharedBytes> kept = cache_.read(key, kTuning);
    if (!kept || kept->bytes.size() != sizeof(choice)) return {};
    std::memcpy(&choice, kept->bytes.data(), sizeof(choice));
    return tuned_[key] = choice;
  }

  void keep_tuned(const Digest& key, int choice) const override {
    refuse_if_forked();
    const std::scoped_lock lock(tuned_mutex_);
    tuned_[key] = choice;
    cache_.write(key, kTuning, std::as_bytes(std::span(&choice, 1)));
  }

  std::string cache_problem() const override { return cache_.problem(); }

 private:
  std::shared_ptr<const Connection> connection_;
  mutable std::mutex uploads_mutex_;
  Owned<cl_command_queue> uploads_;
  DiskCache cache_;
  mutable Programs programs_;
  mutable std::mutex tuned_mutex_;
  mutable std::map<Digest, int> tuned_;
};

}  // namespace

const std::shared_ptr<const Connection>& connection_of(const Driver& driver) {
  return static_cast<const OpenDriver&>(driver).connection();
}

std::shared_ptr<const Driver> open_driver(const Options& options, const std::filesystem::path& cache) {
  return std::make_shared<OpenDriver>(options, cache);
}

std::vector<ListedDevice> list_devices(const Options& options) {
  const std::vector<DeviceReport> devices = query_devices(load_api(options.library), options.context);
  choose_device(devices, {});  // Throws if none can be used.
  std::vector<ListedDevice> listed;
  for (const DeviceReport& device : devices) {
    const std::string reason = why_unusable(device);
    const std::string remark = reason.empty() ? "" : ", which cannot be used: " + reason;
    listed.push_back({device.id, describe(device) + remark, reason.empty()});
  }
  return listed;
}

}  // namespace ulna::opencl
