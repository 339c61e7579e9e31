#include "runtime/host_step.hpp"

#include "core/budget.hpp"
#include "core/buffer.hpp"

namespace ulna {
namespace {

class HostStep final : public DeviceKernel {
 public:
  HostStep(const ShapedGraph& shaped, Step& step) : kernel_(std::move(step.kernel)) {
    for (const auto* accesses : {&step.reads, &step.writes}) {
      for (const Access& access : *accesses) {
        const ValueId id = access.value;
        if (id == kNoValue) continue;
        const Tensor& known = shaped.computed(id) ? shaped.computed(id) : shaped.graph().value(id).constant;
        values_.push_back({id, shaped.type(id).byte_size(), known, accesses == &step.writes});
        value_count_ = std::max(value_count_, id + 1);
      }
    }
  }

  void enqueue(const DeviceFrame& frame) const override {
    std::vector<Location> locations(value_count_);
    std::vector<Buffer> buffers;
    std::vector<std::byte*> bases;
    for (const Staged& value : values_) {
      locations[value.id].base = static_cast<int>(bases.size());
      bases.push_back(buffers.emplace_back(value.bytes).data());
      if (value.known) std::memcpy(bases.back(), value.known.data(), value.bytes);
    }
    download(frame, bases);
    const EnforceLimits* call = EnforceLimits::current();
    const Team alone(call != nullptr ? call->deadline : Deadline());
    kernel_->run(Frame(locations, bases, {}, alone));
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (values_[i].is_written && values_[i].bytes > 0)
        frame.queue().upload({bases[i], bases[i] + values_[i].bytes}, frame.place(values_[i].id));
    }
  }

 private:
  struct Staged {
    ValueId id;
    Index bytes;
    Tensor known;
    bool is_written;
  };

  void download(const DeviceFrame& frame, std::span<std::byte* const> bases) const {
    bool waits = false;
    try {
      for (std::size_t i = 0; i < values_.size(); ++i) {
        const Staged& value = values_[i];
        if (value.is_written || value.known || value.bytes == 0) continue;
        frame.queue().download(frame.place(value.id), {bases[i], bases[i] + value.bytes});
        waits = true;
      }
    } catch (...) {
      // The earlier downloads must end before their buffers do.
      frame.queue().finish();
      throw;
    }
    if (waits) frame.queue().finish();
  }

  std::unique_ptr<const StepKernel> kernel_;
  std::vector<Staged> values_;
  int value_count_ = 0;
};

}  // namespace

void wrap_host_step(const ShapedGraph& shaped, Step& step) {
  step.device_kernel = std::make_unique<const HostStep>(shaped, step);
  const auto stays_on_host = [&](const Access& access) {
    return access.value == kNoValue || shaped.data(access.value) != nullptr || shaped.type(access.value).size() == 0;
  };
  std::erase_if(step.reads, stays_on_host);
  std::erase_if(step.writes, stays_on_host);
}

}  // namespace ulna
