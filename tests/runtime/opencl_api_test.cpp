// ulna/opencl.hpp, and the runtime on a real driver. All but a few tests share one kernel.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "backends/opencl/driver/interop.hpp"
#include "backends/opencl/driver/loader.hpp"
#include "backends/opencl/driver/lowered_limits.hpp"
#include "graph/ops/control.hpp"
#include "opencl/support.hpp"
#include "runtime/api.hpp"
#include "ulna/opencl.hpp"

#define ULNA_CL(name) reinterpret_cast<decltype(&(name))>(find_function(#name))

namespace ulna::test {
namespace {

using DeviceTensor = opencl::Tensor;
using opencl::Owned;

constexpr Index kSize = 1024;
constexpr std::size_t kBytes = kSize * sizeof(float);

/// For those that Ulna has no use for, from the library that it opened.
void* find_function(const char* name) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(opencl::load_api({}).clFinish), &library);
  return dlsym(dlopen(library.dli_fname, RTLD_NOW), name);
}

ValueId add(Net& net, ValueId a, ValueId b) { return binary(net, Binary::Kind::Add, a, b); }

Tensor at(void* address) { return Tensor::view(DType::Float32, {kSize}, address); }

testing::AssertionResult contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos ? testing::AssertionSuccess() : testing::AssertionFailure() << text;
}

/// The model gives a + b, and a.
class OpenClApi : public OpenCl {
 protected:
  OpenClApi() : model(build(net)), a(net.inputs[0]), b(net.inputs[1]), sum(run_reference(model, net.inputs)[0]) {}

  static Model build(Net& net) {
    const ValueId first = net.dynamic_input({kSize});
    return net.model({add(net, first, net.dynamic_input({kSize})), first});
  }
  static const opencl::Api& cl() { return opencl::load_api({}); }
  static Owned<cl_mem> make_buffer(const Program& program, std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return opencl::own(cl().clCreateBuffer(opencl::context_of(program), flags, bytes, nullptr, nullptr),
                       cl().clReleaseMemObject);
  }
  static DeviceTensor view(const Program& program, cl_mem buffer) {
    return DeviceTensor::view(program, DType::Float32, {kSize}, buffer);
  }
  static DeviceTensor send(const Program& program, Runner& runner, const Tensor& tensor) {
    DeviceTensor sent(program, tensor.dtype(), tensor.shape());
    opencl::upload(runner, tensor, sent);
    return sent;
  }
  static testing::AssertionResult holds(Runner& runner, const DeviceTensor& tensor, const Tensor& want) {
    return is_close(opencl::download(runner, tensor), want, {});
  }

  Net net;
  const Model model;
  const Tensor a, b, sum;
};

TEST_F(OpenClApi, OutputsAreKeptIfTheyFitAndReplacedIfNot) {
  const Program program = compile(model, opencl_options());
  EXPECT_NE(program.device(), "");
  Runner runner(program);
  const std::array inputs = {send(program, runner, a), send(program, runner, b)};
  const DeviceTensor misfit(program, DType::Int32, {kSize});
  std::array outputs = {DeviceTensor(), misfit};
  opencl::run(runner, inputs, outputs);
  EXPECT_NE(outputs[1].buffer(), misfit.buffer());
  const std::array first = outputs;
  opencl::run(runner, std::array{inputs[1], inputs[0]}, outputs);
  EXPECT_TRUE(outputs[0].buffer() == first[0].buffer() && outputs[1].buffer() == first[1].buffer());
  EXPECT_TRUE(holds(runner, outputs[0], sum));
  EXPECT_TRUE(holds(runner, outputs[1], b));

  const DeviceTensor empty(program, DType::Float32, {0});
  opencl::run(runner, std::array{empty, empty}, outputs);
  EXPECT_TRUE(outputs[0] && outputs[0].buffer() == nullptr);
  EXPECT_TRUE(holds(runner, outputs[0], Tensor(DType::Float32, {0})));
  EXPECT_TRUE(is_close(runner.run(net.inputs)[0], sum, {}));
}

TEST_F(OpenClApi, BuffersMayOverlap) {
  const Program program = compile(model, opencl_options());
  Runner runner(program);
  const Owned<cl_mem> whole = make_buffer(program, 4 * kBytes);
  const auto create_part = ULNA_CL(clCreateSubBuffer);
  // These count halves of a tensor.
  for (const auto [input_at, sum_at, copy_at] :
       {std::array{0, 2, 4}, {0, 0, 4}, {1, 0, 4}, {2, 4, 1}, {0, 2, 2}, {0, 3, 2}}) {
    SCOPED_TRACE(fmt::format("{} {} {}", input_at, sum_at, copy_at));
    const auto part = [&](int halves) {
      const cl_buffer_region region{halves * kBytes / 2, kBytes};
      const auto buffer = opencl::own(create_part(whole.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
                                      cl().clReleaseMemObject);
      return view(program, buffer.get());
    };
    std::array inputs = {part(input_at), send(program, runner, b)};
    opencl::upload(runner, a, inputs[0]);
    const std::array given = {part(sum_at), part(copy_at)};
    std::array outputs = given;
    opencl::run(runner, inputs, outputs);
    EXPECT_EQ(outputs[0].buffer(), given[0].buffer());
    EXPECT_EQ(outputs[1].buffer() == given[1].buffer(), std::abs(sum_at - copy_at) >= 2);
    EXPECT_TRUE(holds(runner, outputs[0], sum));
    EXPECT_TRUE(holds(runner, outputs[1], a));
  }
}

TEST_F(OpenClApi, WorksInTheCallersContextAndQueue) {
  cl_device_id device = opencl::device_of(compile(model, opencl_options()));
  auto context =
      opencl::own(cl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), cl().clReleaseContext);
  const auto queue =
      opencl::own(cl().clCreateCommandQueue(context.get(), device, 0, nullptr), cl().clReleaseCommandQueue);
  Options options = opencl_options();
  options.opencl.context = context.get();
  const Program program = compile(model, options);
  EXPECT_EQ(opencl::context_of(program), context.get());
  Runner runner = opencl::make_runner(program, queue.get());
  EXPECT_EQ(opencl::queue_of(runner), queue.get());

  const Owned<cl_mem> input = make_buffer(program, kBytes, CL_MEM_READ_ONLY);
  const Owned<cl_mem> output = make_buffer(program, kBytes);
  // A tensor of another Program serves, and outlives that.
  const std::array inputs = {view(program, input.get()), send(compile(model, options), runner, b)};
  std::array outputs = {view(program, output.get()), DeviceTensor()};
  opencl::run(runner, inputs, outputs);

  // The caller's write is still waiting in the queue when the run begins.
  const auto gate = opencl::own(ULNA_CL(clCreateUserEvent)(context.get(), nullptr), cl().clReleaseEvent);
  cl_event event = gate.get();
  ASSERT_EQ(cl().clEnqueueWriteBuffer(queue.get(), input.get(), CL_FALSE, 0, kBytes, a.data(), 1, &event, nullptr),
            CL_SUCCESS);
  const std::jthread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    ULNA_CL(clSetUserEventStatus)(event, CL_COMPLETE);
  });
  opencl::run(runner, inputs, outputs);
  Tensor got(DType::Float32, {kSize});
  ASSERT_EQ(cl().clEnqueueReadBuffer(queue.get(), output.get(), CL_TRUE, 0, kBytes, got.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_TRUE(is_close(got, sum, {}));
}

TEST_F(OpenClApi, RefusesWhatDoesNotFitAndThenWorks) {
  const Program program = compile(model, opencl_options());
  const Program other = compile(model, opencl_options());
  const Program on_cpu = compile(model);
  Runner runner(program);
  DeviceTensor x = send(program, runner, a);
  DeviceTensor read_only = view(program, make_buffer(program, kBytes, CL_MEM_READ_ONLY).get());
  const auto run = [&](const std::vector<DeviceTensor>& inputs, std::vector<DeviceTensor> outputs = {{}, {}}) {
    return error_of([&] { opencl::run(runner, inputs, outputs); });
  };
  const std::pair<std::string, std::string_view> refusals[] = {
      {run({x}), "takes 2 input(s)"},
      {run({x, x}, {}), "there is room for 0"},
      {run({x, {}}), "input \"x1\" is missing"},
      {run({x, {program, DType::Int32, {kSize}}}), "is int32, but the model takes float32"},
      {run({x, {program, DType::Float32, {3}}}), "[3]"},
      {run({x, {other, DType::Float32, {kSize}}}), "belongs to another OpenCL context"},
      {run({x, x}, {read_only, {}}), "is read-only"},
      {error_of([&] { opencl::upload(runner, a, read_only); }), "is read-only"},
      {error_of([&] { opencl::upload(runner, a.reshaped({2, kSize / 2}), x); }), "cannot upload a float32 [2, 512]"},
      {error_of([&] { opencl::download(runner, {}); }), "is missing"},
      {error_of([&] { view(program, make_buffer(program, 8).get()); }), "has 8 bytes, but 4096 are needed"},
      {error_of([&] { view(program, nullptr); }), "null"},
      {error_of([&] { view(other, x.buffer()); }), "another context"},
      {error_of([&] { opencl::make_runner(other, opencl::queue_of(runner)); }), "another context"},
      {error_of([&] { DeviceTensor(program, DType::Float32, {-1}); }), "negative size"},
      {error_of([&] { DeviceTensor(program, DType::Float64, {kMaxElements}); }), "the device allocates at most"},
      {error_of([&] { DeviceTensor::import_dma_buf(program, DType::Float32, {4}, -1); }), "descriptor -1"},
      {error_of([&] { DeviceTensor(on_cpu, DType::Float32, {4}); }), "does not use the backend opencl"},
  };
  for (const auto& [message, part] : refusals) EXPECT_TRUE(contains(message, part)) << part;
  EXPECT_EQ(run({x, x}), "no error");
}

TEST_F(OpenClApi, ImportsHostMemory) {
  for (const auto& [may_share, offset] : {std::pair{true, 0}, {true, 4}, {false, 0}}) {
    const opencl::LoweredLimits limits({.may_share_memory = may_share});
    const Program program = compile(model, opencl_options());
    const bool shares = opencl::import_alignment(*program.impl().backends.driver) > 0;
    Runner runner(program);
    alignas(4096) static std::array<std::byte, 3 * kBytes> memory;
    Tensor input = at(&memory[offset]);
    const Tensor output = at(&memory[kBytes + offset]);
    const std::array inputs = {DeviceTensor::import_host(program, input), send(program, runner, b)};
    std::array outputs = {DeviceTensor::import_host(program, output), DeviceTensor()};
    EXPECT_EQ(inputs[0].is_copied(), !shares || offset != 0);
    EXPECT_FALSE(inputs[1].is_copied());
    for (const Tensor& values : {b, a}) {
      std::memcpy(input.data(), values.data(), kBytes);
      opencl::run(runner, inputs, outputs);
      EXPECT_TRUE(is_close(output, run_reference(model, {values, b})[0], {}));
    }
    outputs[0] = DeviceTensor::import_host(program, input);
    opencl::run(runner, inputs, outputs);
    EXPECT_TRUE(is_close(input, sum, {}));
    EXPECT_TRUE(holds(runner, outputs[1], a));
  }
}

TEST_F(OpenClApi, ImportsAMemfd) {
  for (const bool may_share : {true, false}) {
    const opencl::LoweredLimits limits({.may_share_memory = may_share});
    const Program program = compile(model, opencl_options());
    Runner runner(program);
    const int file = memfd_create("tensor", 0);
    ASSERT_EQ(ftruncate(file, kBytes), 0);
    const int read_only = open(fmt::format("/proc/self/fd/{}", file).c_str(), O_RDONLY);
    const std::array inputs = {DeviceTensor::import_dma_buf(program, DType::Float32, {kSize}, read_only),
                               send(program, runner, b)};
    close(read_only);
    EXPECT_TRUE(may_share || inputs[0].is_copied());
    std::array outputs = {inputs[0], DeviceTensor()};
    EXPECT_TRUE(contains(error_of([&] { opencl::run(runner, inputs, outputs); }), "is read-only"));

    // The two imports are the same memory, at different addresses.
    outputs[0] = DeviceTensor::import_dma_buf(program, DType::Float32, {kSize}, file);
    ASSERT_EQ(pwrite(file, a.data(), kBytes, 0), kBytes);
    opencl::run(runner, inputs, outputs);
    Tensor got(DType::Float32, {kSize});
    ASSERT_EQ(pread(file, got.data(), kBytes, 0), kBytes);
    close(file);
    EXPECT_TRUE(is_close(got, sum, {}));
    EXPECT_TRUE(holds(runner, outputs[1], a));
  }
}

TEST_F(OpenClApi, WorksWhenTheNodesFellBack) {
  const Program program = compile(model, {.backends = {"opencl"}});
  ASSERT_EQ(program.nodes().at(0).fallback_reason, "opencl: it is not worth a trip to the device");
  Runner runner(program);
  std::array<DeviceTensor, 2> outputs;
  opencl::run(runner, std::array{send(program, runner, a), send(program, runner, b)}, outputs);
  EXPECT_TRUE(holds(runner, outputs[0], sum));
  EXPECT_TRUE(holds(runner, outputs[1], a));
}

TEST_F(OpenClApi, StateKeepsNoneOfTheCallersMemory) {
  Net stateful;
  const auto read = [&](int variable) {
    return stateful.add_many(ReadState{variable, 1}, {}, std::vector<Element>(1))[0];
  };
  const ValueId x = stateful.dynamic_input({kSize});
  const std::vector<ValueId> results = {add(stateful, read(0), x), read(1)};
  stateful.add_many(WriteState{0}, {results[0]}, 0);
  stateful.add_many(WriteState{1}, {x}, 0);
  const Tensor zeros(DType::Float32, {kSize});
  const Program program = compile(stateful.model(results, {{"total", zeros}, {"last", zeros}}), opencl_options());
  Runner runner(program);
  std::array inputs = {send(program, runner, a)};
  std::array<DeviceTensor, 2> outputs;
  opencl::run(runner, inputs, outputs);
  opencl::upload(runner, b, inputs[0]);
  opencl::upload(runner, zeros, outputs[0]);
  opencl::run(runner, inputs, outputs);
  EXPECT_TRUE(holds(runner, outputs[0], sum));
  EXPECT_TRUE(holds(runner, outputs[1], a));
}

TEST_F(OpenClApi, ARunnerWorksAgainAfterRunningOutOfMemory) {
  const opencl::LoweredLimits limits({.largest_allocation = 1 << 20, .total_memory = 2 << 20});
  Runner runner(compile(model, opencl_options()));
  const auto run = [&](Index size) {
    return error_of([&] { runner.run({Tensor(DType::Float32, {size}), Tensor(DType::Float32, {size})}); });
  };
  EXPECT_TRUE(contains(run(1 << 18), "memory"));
  EXPECT_TRUE(contains(run(1 << 19), "the device allocates at most 1048576"));
  EXPECT_EQ(run(1 << 17), "no error");
  EXPECT_TRUE(is_close(runner.run(net.inputs)[0], sum, {}));
}

TEST_F(OpenClApi, ARunnerWorksAgainAfterAKernelsFault) {
  Net dividing;
  const ValueId divisor = dividing.input({1}, {DType::Int32});
  const ValueId left = dividing.add_many(ReadState{0, 1}, {}, std::vector<Element>{{DType::Int32}})[0];
  const ValueId quotient = binary(dividing, Binary::Kind::Div, left, divisor);
  dividing.add_many(WriteState{0}, {quotient}, 0);
  const auto number = [](Index value) { return tensor_of_ints(DType::Int32, {1}, {&value, 1}); };
  const Program program = compile(dividing.model({quotient}, {{"left", number(60)}}), opencl_options());
  Runner runner(program);
  EXPECT_TRUE(contains(error_of([&] { runner.run({number(0)}); }), "divided by zero"));
  EXPECT_TRUE(is_close(runner.run({number(2)})[0], number(30), {}));
  std::array<DeviceTensor, 1> outputs;
  const auto divide_by = [&](Index value) {
    opencl::run(runner, std::array{send(program, runner, number(value))}, outputs);
  };
  EXPECT_TRUE(contains(error_of([&] { divide_by(0); }), "divided by zero"));
  divide_by(3);
  EXPECT_TRUE(holds(runner, outputs[0], number(10)));
}

TEST_F(OpenClApi, AnArenaIsSplitOverAllocations) {
  Net wide;
  std::vector<ValueId> chain = {wide.dynamic_input({kSize})};
  // Each value is read twice, so it is stored, and the first ones are needed until the end.
  for (int i = 0; i < 4; ++i) chain.push_back(add(wide, chain.back(), chain.back()));
  std::vector<ValueId> outputs;
  for (int i = 1; i < 4; ++i) outputs.push_back(add(wide, chain[i], chain.back()));
  const Model split = wide.model(outputs);
  const opencl::LoweredLimits limits({.largest_allocation = 2 * kBytes});
  Runner runner(compile(split, opencl_options()));
  const std::vector<Tensor> got = runner.run(wide.inputs);
  const std::vector<Tensor> want = run_reference(split, wide.inputs);
  for (std::size_t i = 0; i < want.size(); ++i) EXPECT_TRUE(is_close(got[i], want[i], {}));
  EXPECT_EQ(runner.arena_bytes(), 4 * kBytes);
}

TEST_F(OpenClApi, ThreadsShareAProgram) {
  const Program program = compile(model, opencl_options());
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      Runner runner(program);
      for (int run = 0; run < 20; ++run) EXPECT_TRUE(is_close(runner.run(net.inputs)[0], sum, {}));
    });
  }
}

}  // namespace
}  // namespace ulna::test
