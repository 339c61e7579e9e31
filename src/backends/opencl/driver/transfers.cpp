#include "backends/opencl/driver/transfers.hpp"

#include <algorithm>
#include <cstring>

#include "backends/opencl/driver/status.hpp"
#include "core/buffer.hpp"

namespace ulna::opencl {
namespace {

constexpr Index kBlockSize = 4 << 20;
/// Pinned memory cannot be swapped out. A run that moves more than this waits in between.
constexpr std::size_t kMostBlocks = 32;
/// A call to the driver costs about as much as copying 100 KiB.
constexpr Index kLeastChunk = 512 << 10;
constexpr Index kMostChunk = 2 << 20;
/// Worth waking threads for.
constexpr Index kLeastShared = 1 << 20;

constexpr std::string_view kUpload = "copy to the device";
constexpr std::string_view kDownload = "copy from the device";
constexpr std::string_view kWait = "finish the device's work";

}  // namespace

Transfers::Transfers(std::shared_ptr<const Connection> connection, cl_command_queue queue)
    : connection_(std::move(connection)),
      api_(connection_->api),
      queue_(queue),
      block_size_(std::max(std::min(kBlockSize, connection_->facts.largest_allocation) / kAlignment, Index{1}) *
                  kAlignment) {}

Transfers::~Transfers() {
  if (is_forked()) return;
  abandon();
  for (const Block& block : blocks_)
    api_.clEnqueueUnmapMemObject(queue_, block.memory->handle(), block.start, 0, nullptr, nullptr);
  api_.clFinish(queue_);
}

std::byte* Transfers::map(const Memory& memory, Index offset, Index bytes, cl_map_flags flags, cl_bool blocks) const {
  cl_int status = CL_SUCCESS;
  void* start =
      api_.clEnqueueMapBuffer(queue_, memory.handle(), blocks, flags, offset, bytes, 0, nullptr, nullptr, &status);
  check(status, "map a buffer");
  return static_cast<std::byte*>(start);
}

void Transfers::copy(std::byte* to, const std::byte* from, Index bytes) const {
  // One core copies 10 GB/s, a fifth of what the bus carries.
  const auto copy_range = [&](Index first, Index last, int /*thread*/) {
    std::memcpy(to + first, from + first, last - first);
  };
  if (team_ == nullptr || bytes < kLeastShared) return copy_range(0, bytes, 0);
  team_->run_ranges(bytes, kLeastShared / 8, copy_range);
}

Index Transfers::chunk_for(Index bytes) const {
  const Index chunks = std::max(std::clamp<Index>(bytes / kLeastChunk, 1, 4), ceil_div(bytes, kMostChunk));
  return std::min(round_up(ceil_div(bytes, chunks), kAlignment), block_size_);
}

bool Transfers::add_block() {
  if (blocks_.size() == kMostBlocks) return false;
  blocks_.reserve(kMostBlocks);
  try {
    auto memory = std::make_unique<Memory>(connection_, block_size_, CL_MEM_ALLOC_HOST_PTR);
    std::byte* start = map(*memory, 0, block_size_, CL_MAP_READ | CL_MAP_WRITE, CL_TRUE);
    blocks_.push_back({std::move(memory), start});
    return true;
  } catch (const Error&) {
    if (blocks_.empty()) throw;
    return false;
  }
}

std::byte* Transfers::stage(Index bytes) {
  if (staged_ % block_size_ + bytes > block_size_) staged_ = round_up(staged_, block_size_);
  if (staged_ / block_size_ == std::ssize(blocks_) && !add_block()) wait();
  std::byte* start = blocks_[staged_ / block_size_].start + staged_ % block_size_;
  staged_ += round_up(bytes, kAlignment);
  return start;
}

void Transfers::upload(std::span<const std::byte> from, const Memory& to, Index offset) {
  before_writing();
  const Index size = std::ssize(from);
  if (!connection_->maps_transfers()) {
    const Index chunk = chunk_for(size);
    for (Index done = 0; done < size; done += chunk) {
      const Index bytes = std::min(chunk, size - done);
      std::byte* pinned = stage(bytes);
      copy(pinned, from.data() + done, bytes);
      check(api_.clEnqueueWriteBuffer(queue_, to.handle(), CL_FALSE, offset + done, bytes, pinned, 0, nullptr, nullptr),
            kUpload);
      if (done + bytes < size) check(api_.clFlush(queue_), kUpload);
    }
  } else if (to.is_mappable()) {
    std::byte* start = map(to, offset, size, CL_MAP_WRITE_INVALIDATE_REGION, CL_TRUE);
    copy(start, from.data(), size);
    check(api_.clEnqueueUnmapMemObject(queue_, to.handle(), start, 0, nullptr, nullptr), kUpload);
  } else {
    check(api_.clEnqueueWriteBuffer(queue_, to.handle(), CL_TRUE, offset, size, from.data(), 0, nullptr, nullptr),
          kUpload);
  }
}

void Transfers::download(const Memory& from, Index offset, std::span<std::byte> to) {
  const Index size = std::ssize(to);
  if (!connection_->maps_transfers()) {
    const Index chunk = chunk_for(size);
    for (Index done = 0; done < size; done += chunk) {
      const Index bytes = std::min(chunk, size - done);
      std::byte* pinned = stage(bytes);
      cl_event arrived = nullptr;
      check(api_.clEnqueueReadBuffer(queue_, from.handle(), CL_FALSE, offset + done, bytes, pinned, 0, nullptr,
                                     done + bytes < size ? &arrived : nullptr),
            kDownload);
      downloads_.push_back({pinned, to.subspan(done, bytes), own(arrived, api_.clReleaseEvent)});
    }
  } else if (from.is_mappable()) {
    check(api_.clRetainMemObject(from.handle()), kDownload);
    Owned<cl_mem> mapped = own(from.handle(), api_.clReleaseMemObject);
    // The entry comes first, so that no mapping is lost for want of memory.
    Download& download = downloads_.emplace_back(Download{nullptr, to});
    download.from = map(from, offset, size, CL_MAP_READ, CL_FALSE);
    download.mapped = std::move(mapped);
    has_mappings_ = true;
  } else {
    check(api_.clEnqueueReadBuffer(queue_, from.handle(), CL_FALSE, offset, size, to.data(), 0, nullptr, nullptr),
          kDownload);
  }
}

void Transfers::wait() {
  const auto deliver = [&](const Download& d) { copy(d.to.data(), d.from, std::ssize(d.to)); };
  for (const Download& download : downloads_) {
    if (cl_event arrived = download.arrived.get()) {
      check(api_.clFlush(queue_), kWait);
      check(api_.clWaitForEvents(1, &arrived), kWait);
      deliver(download);
    }
  }
  check(api_.clFinish(queue_), kWait);
  for (const Download& download : downloads_) {
    if (!download.arrived) deliver(download);
  }
  check(release_downloads(), kDownload);
}

void Transfers::abandon() noexcept {
  api_.clFinish(queue_);
  release_downloads();
}

cl_int Transfers::release_downloads() noexcept {
  cl_int worst = CL_SUCCESS;
  for (const Download& download : downloads_) {
    if (!download.mapped) continue;
    worst = std::min(worst,
                     api_.clEnqueueUnmapMemObject(queue_, download.mapped.get(), download.from, 0, nullptr, nullptr));
  }
  if (has_mappings_) worst = std::min(worst, api_.clFlush(queue_));
  downloads_.clear();
  has_mappings_ = false;
  staged_ = 0;
  return worst;
}

}  // namespace ulna::opencl
