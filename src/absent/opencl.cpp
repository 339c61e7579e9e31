// Stands in for backends/opencl and runtime/opencl_*.cpp in a build with ULNA_OPENCL=OFF.
#include "ulna/opencl.hpp"

#include "backends/opencl/backend.hpp"

namespace ulna::opencl {
namespace {

[[noreturn]] void refuse() { throw Unavailable("this build of Ulna leaves OpenCL out. Build it with ULNA_OPENCL=ON"); }

}  // namespace

// NOLINTBEGIN(readability-named-parameter, performance-unnecessary-value-param): the signatures are given.
std::shared_ptr<const Driver> open_driver(const Options&, const std::filesystem::path&) { refuse(); }
std::vector<ListedDevice> list_devices(const Options&) { refuse(); }
std::unique_ptr<const Backend> make_backend(std::shared_ptr<const Driver>, const ulna::Options&) { refuse(); }

Tensor::Tensor(const Program&, DType, const std::vector<std::int64_t>&) { refuse(); }
Tensor Tensor::view(const Program&, DType, const std::vector<std::int64_t>&, _cl_mem*) { refuse(); }
Tensor Tensor::import_host(const Program&, ulna::Tensor) { refuse(); }
Tensor Tensor::import_dma_buf(const Program&, DType, const std::vector<std::int64_t>&, int) { refuse(); }
const Tensor::Impl& Tensor::impl() const { refuse(); }

_cl_context* context_of(const Program&) { refuse(); }
_cl_device_id* device_of(const Program&) { refuse(); }
_cl_command_queue* queue_of(Runner&) { refuse(); }
Runner make_runner(const Program&, _cl_command_queue*) { refuse(); }
void run(Runner&, std::span<const Tensor>, std::span<Tensor>) { refuse(); }
void upload(Runner&, const ulna::Tensor&, Tensor&) { refuse(); }
ulna::Tensor download(Runner&, const Tensor&) { refuse(); }
// NOLINTEND(readability-named-parameter, performance-unnecessary-value-param)

// Every Tensor is the missing one.
DType Tensor::dtype() const { return DType::Float32; }
_cl_mem* Tensor::buffer() const { return nullptr; }
bool Tensor::is_copied() const { return false; }
const std::vector<std::int64_t>& Tensor::shape() const {
  static const std::vector<std::int64_t> none;
  return none;
}

}  // namespace ulna::opencl
