#include "runtime/fake_device.hpp"

#include <map>
#include <mutex>

#include "backends/accelerator.hpp"
#include "backends/reference/backend.hpp"
#include "core/strided_copy.hpp"
#include "runtime/api.hpp"

namespace ulna::test {
namespace {

/// As a float, four of these are a NaN.
constexpr std::byte kPoison{0xff};

class Memory final : public DeviceMemory {
 public:
  Memory(FakeDevice& device, Index bytes) : device_(device), bytes_(bytes, kPoison) {
    EXPECT_TRUE(bytes > 0 && bytes <= device.largest_allocation) << bytes;
    require(device.counts.bytes_held + bytes <= device.memory, "the fake device is out of memory");
    device.counts.bytes_held += bytes;
  }
  ~Memory() override { device_.counts.bytes_held -= size(); }
  Index size() const override { return std::ssize(bytes_); }
  std::byte* data() const { return bytes_.data(); }

 private:
  FakeDevice& device_;
  mutable std::vector<std::byte> bytes_;
};

std::byte* address_of(DevicePlace place, Index bytes) {
  if (place.memory == nullptr || place.offset < 0 || place.offset + bytes > place.memory->size())
    throw std::logic_error("an access lies outside the device's memory");
  return static_cast<const Memory*>(place.memory)->data() + place.offset;
}

/// Works at once, but as a real queue does, holds back downloads and faults until `finish`.
class Queue final : public DeviceQueue {
 public:
  explicit Queue(FakeDevice::Counts& counts) : counts_(counts) {}
  ~Queue() override { EXPECT_FALSE(is_busy_) << "work was left in the queue"; }

  void upload(std::span<const std::byte> from, DevicePlace to) override {
    count(counts_.uploads);
    std::ranges::copy(from, address_of(to, std::ssize(from)));
  }
  void download(DevicePlace from, std::span<std::byte> to) override {
    count(counts_.downloads);
    const std::byte* start = address_of(from, std::ssize(to));
    downloads_.emplace_back(std::vector(start, start + to.size()), to.data());
    std::ranges::fill(to, kPoison);
  }
  void copy(DevicePlace from, DevicePlace to, Index bytes) override {
    count(counts_.copies);
    std::copy_n(address_of(from, bytes), bytes, address_of(to, bytes));
  }
  void finish() override {
    ++counts_.waits;
    is_busy_ = false;
    for (const auto& [bytes, to] : std::exchange(downloads_, {})) std::ranges::copy(bytes, to);
    if (!fault_.empty()) throw Error(std::exchange(fault_, {}));
  }
  double time(FunctionRef<void()> launches) override {
    const int before = counts_.launches;
    launches();
    return FakeDevice::kSecondsALaunch * (counts_.launches - before);
  }
  void launch(FunctionRef<void()> kernel) {
    count(counts_.launches);
    try {
      kernel();
    } catch (const Error& error) {
      if (fault_.empty()) fault_ = error.what();
    }
  }

 private:
  void count(std::atomic<int>& counter) {
    ++counter;
    is_busy_ = true;
  }

  FakeDevice::Counts& counts_;
  std::vector<std::pair<std::vector<std::byte>, std::byte*>> downloads_;
  std::string fault_;
  bool is_busy_ = false;
};

/// Runs a host's kernel on dense copies of its values, so it takes any row stride.
class Kernel final : public DeviceKernel {
 public:
  Kernel(const ShapedGraph& shaped, Step& step) : kernel_(std::move(step.kernel)) {
    for (auto* accesses : {&step.reads, &step.writes}) {
      for (Access& access : *accesses) {
        access.strided = true;
        if (access.value != kNoValue)
          values_.push_back({access.value, shaped.type(access.value), accesses == &step.writes});
      }
    }
  }

  void enqueue(const DeviceFrame& frame) const override {
    std::vector<Location> locations(std::ranges::max(values_, {}, &Touched::id).id + 1);
    std::vector<Buffer> buffers;
    std::vector<std::byte*> bases;
    for (const Touched& value : values_) {
      locations[value.id].base = static_cast<int>(bases.size());
      bases.push_back(buffers.emplace_back(value.type.byte_size()).data());
      move_rows(frame, value, bases.back(), false);
    }
    const Team alone;
    static_cast<Queue&>(frame.queue()).launch([&] { kernel_->run(Frame(locations, bases, {}, alone)); });
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (values_[i].is_written) move_rows(frame, values_[i], bases[i], true);
    }
  }

 private:
  struct Touched {
    ValueId id;
    TensorType type;
    bool is_written;
  };

  static void move_rows(const DeviceFrame& frame, const Touched& value, std::byte* dense, bool to_device) {
    if (value.type.size() == 0) return;
    const DevicePlace place = frame.place(value.id);
    const Index width = width_of(value.type.dtype);
    const Index row = (value.type.shape.empty() ? 1 : value.type.shape.back()) * width;
    const Index rows = value.type.byte_size() / row;
    const Index stride = place.row_stride * width;
    EXPECT_TRUE(place.offset % kDeviceAlignment == 0 && (stride == row || stride % kDeviceAlignment == 0));
    std::byte* start = address_of(place, (rows - 1) * stride + row);
    for (Index i = 0; i < rows; ++i)
      to_device ? std::copy_n(dense + i * row, row, start + i * stride)
                : std::copy_n(start + i * stride, row, dense + i * row);
  }

  std::unique_ptr<const StepKernel> kernel_;
  std::vector<Touched> values_;
};

class FakeBackend final : public Backend, Accelerator {
 public:
  explicit FakeBackend(FakeDevice& device) : device_(device) {}

  std::string_view name() const override { return "fake"; }
  const Accelerator* accelerator() const override { return this; }
  std::string decline(const Graph& /*graph*/, const Node& node) const override {
    return device_.declines(node) ? "it declines" : "";
  }

  void lower(Lowering& lowering, std::span<const NodeId> run) const override {
    Lowering on_host(lowering.shaped(), lowering.weights(), 1, lowering.team());
    reference::ReferenceBackend().lower(on_host, run);
    for (Step& step : on_host.take_steps()) {
      step.device_kernel = std::make_unique<const Kernel>(lowering.shaped(), step);
      lowering.add(std::move(step));
    }
  }

 private:
  std::unique_ptr<DeviceQueue> make_queue() const override { return std::make_unique<Queue>(device_.counts); }
  Index largest_allocation() const override { return device_.largest_allocation; }
  std::shared_ptr<const DeviceMemory> allocate(Index bytes) const override {
    ++device_.counts.allocations;
    return std::make_shared<const Memory>(device_, bytes);
  }
  std::shared_ptr<const DeviceMemory> allocate_for_transfer(Index bytes) const override { return allocate(bytes); }
  std::shared_ptr<const DeviceMemory> upload(std::span<const std::byte> bytes) const override {
    auto memory = std::make_shared<const Memory>(device_, std::ssize(bytes));
    std::ranges::copy(bytes, memory->data());
    ++device_.counts.constants;
    return memory;
  }
  std::shared_ptr<const DeviceMemory> constant(std::span<const std::byte> bytes) const override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const DeviceMemory>& memory = constants_[{bytes.data(), bytes.size()}];
    if (!memory) memory = upload(bytes);
    return memory;
  }

  Step lower_copy(const ShapedGraph& shaped, const BlockCopy& copy) const override {
    const auto dense_strides = [&](const BlockCopy::Side& side) {
      return copy.in_rows ? strides_of(shaped.type(side.value).shape) : side.strides;
    };
    const Index width = width_of(shaped.type(copy.from.value).dtype);
    const StridedCopy mover(copy.shape, dense_strides(copy.from), dense_strides(copy.to), width);
    Step step{.name = "copy", .nodes = {copy.node}, .reads = {{copy.from.value}}, .writes = {{copy.to.value}}};
    step.kernel = make_kernel([=](const Frame& frame) {
      mover.run(frame.read(copy.from.value) + copy.from.offset * width,
                frame.write(copy.to.value) + copy.to.offset * width, frame.team());
    });
    step.device_kernel = std::make_unique<const Kernel>(shaped, step);
    return step;
  }
  void prepare(std::span<const Step> /*steps*/) const override {}

  FakeDevice& device_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const void*, std::size_t>, std::shared_ptr<const DeviceMemory>> constants_;
};

}  // namespace

Program FakeDevice::compile(const Model& model, const Options& options) {
  return ulna::compile(model, options, [&] {
    Backends backends = make_backends(options);
    backends.list.insert(backends.list.begin(), std::make_unique<const FakeBackend>(*this));
    return backends;
  });
}

std::string FakeDevice::traffic() {
  std::string text;
  const auto add = [&](std::atomic<int>& counter, std::string_view word) {
    if (const int count = counter.exchange(0)) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, word);
  };
  add(counts.uploads, "up");
  add(counts.downloads, "down");
  add(counts.copies, "across");
  add(counts.waits, "wait");
  return text;
}

std::string stages_of(const Program& program) {
  std::string letters;
  for (const Stage& stage : program.impl().schedule.stages)
    letters += !stage.planned ? 'R' : stage.planned->accelerator != nullptr ? 'D' : 'H';
  return letters;
}

}  // namespace ulna::test
