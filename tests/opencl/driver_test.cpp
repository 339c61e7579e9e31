// Memory, queues and programs.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "backends/opencl/choice.hpp"
#include "opencl/driver_support.hpp"

namespace ulna::test {
namespace {

using opencl::LoweredLimits;

Options through_mock() {
  Options options = opencl_options();
  options.opencl.library = ULNA_MOCK_OPENCL;
  return options;
}

TEST_F(OpenClDriver, MalisNameMakesTransfersGoByMapping) {
  const LoweredLimits discrete({.may_share_memory = false});
  pretend(CL_DEVICE_NAME, " Mali-G610\x1b r0p0 ");
  const auto driver = open();
  EXPECT_EQ(driver->facts().name, "Mali-G610 r0p0");
  EXPECT_TRUE(driver->facts().is_mobile);
  const auto memory = driver->allocate_for_transfer(32);
  cl_mem_flags flags = 0;
  real->clGetMemObjectInfo(opencl::native_memory(*memory), CL_MEM_FLAGS, sizeof(flags), &flags, nullptr);
  EXPECT_NE(flags & CL_MEM_ALLOC_HOST_PTR, 0U);

  int maps = 0;
  ULNA_COUNT_CALLS(clEnqueueMapBuffer, maps);
  EXPECT_TRUE(works(*driver, *driver->make_queue()));
  EXPECT_EQ(maps, 2);
}

TEST_F(OpenClDriver, TransfersKeepTheirOrderAtAnySize) {
  for (const opencl::Profile profile : {opencl::Profile::Desktop, opencl::Profile::Mobile}) {
    // The small limit makes pinned blocks run out.
    for (const auto& [count, largest] : {std::pair<Index, Index>{4, 1 << 30}, {1'300'004, 1 << 30}, {1000, 4016}}) {
      const LoweredLimits limits({.largest_allocation = largest, .may_share_memory = false});
      const auto driver = open({.profile = profile});
      const auto queue = driver->make_queue();
      const auto a = driver->allocate_for_transfer(4 * count + 16), b = driver->allocate(4 * count);
      std::vector<Numbers> got(count == 1000 ? 40 : 4, Numbers(count));
      for (int i = 0; i < std::ssize(got); ++i) {
        Numbers x = counting(count, i);
        queue->upload(std::as_bytes(std::span(x)), {a.get(), 16});
        std::ranges::fill(x, -1);
        queue->copy({a.get(), 16}, {b.get()}, 4 * count);
        queue->download(i % 2 == 0 ? DevicePlace{a.get(), 16} : DevicePlace{b.get()},
                        std::as_writable_bytes(std::span(got[i])));
      }
      queue->finish();
      for (int i = 0; i < std::ssize(got); ++i) EXPECT_TRUE(got[i] == counting(count, i)) << count << ", " << i;
    }
  }
}

TEST_F(OpenClDriver, ARunOnADiscreteDeviceWaitsOnce) {
  const LoweredLimits discrete({.may_share_memory = false});
  const auto driver = open({.profile = opencl::Profile::Desktop});
  const auto queue = driver->make_queue();
  ASSERT_TRUE(works(*driver, *queue));
  int waits = 0, writes = 0, reads = 0;
  ULNA_COUNT_CALLS(clFinish, waits);
  ULNA_COUNT_CALLS(clWaitForEvents, waits);
  ULNA_COUNT_CALLS(clEnqueueMapBuffer, waits);
  const auto counted = [&](int& calls, auto call) {
    return [&calls, &waits, call](cl_command_queue on, cl_mem buffer, cl_bool blocks, auto... rest) {
      ++calls;
      waits += blocks;
      return call(on, buffer, blocks, rest...);
    };
  };
  mock.clEnqueueWriteBuffer = counted(writes, real->clEnqueueWriteBuffer);
  mock.clEnqueueReadBuffer = counted(reads, real->clEnqueueReadBuffer);
  EXPECT_TRUE(works(*driver, *queue));
  EXPECT_EQ(waits, 1);
  EXPECT_EQ(writes, 1) << "the fault buffer is still clear";
  EXPECT_EQ(reads, 2);
  queue->finish();
  EXPECT_EQ(reads, 2) << "nothing is watched";
}

TEST_F(OpenClDriver, TakesZeroBytesAndChecksBounds) {
  const auto driver = open();
  const auto queue = driver->make_queue();
  for (const auto& memory : {driver->allocate(0), driver->allocate_for_transfer(0), driver->upload({})}) {
    EXPECT_EQ(memory->size(), 0);
    queue->upload({}, {memory.get()});
    queue->copy({memory.get()}, {memory.get()}, 0);
    add(*driver, *queue, nullptr, *memory, 1);
    EXPECT_EQ(contents(*queue, *memory), Numbers());
  }
  const auto memory = driver->allocate(16);
  std::array<std::byte, 8> bytes = {};
  for (const Index offset : {-1, 9, 100}) {
    EXPECT_THAT(error_of([&] { queue->upload(bytes, {memory.get(), offset}); }), HasSubstr("do not fit"));
    EXPECT_THAT(error_of([&] { queue->download({memory.get(), offset}, bytes); }), HasSubstr("do not fit"));
  }
  const auto foreign = open()->allocate(16);
  EXPECT_THAT(error_of([&] { queue->upload(bytes, {foreign.get()}); }), HasSubstr("another OpenCL context"));
}

TEST_F(OpenClDriver, RunningOutOfMemoryIsRecoverable) {
  const LoweredLimits limits({.largest_allocation = 1000, .total_memory = 2500});
  const auto driver = open();
  EXPECT_THAT(error_of([&] { driver->allocate(1001); }), HasSubstr("out of memory"));
  auto first = driver->allocate(1000);
  const auto second = driver->allocate(1000);
  EXPECT_THAT(error_of([&] { driver->allocate(1000); }), HasSubstr("2000 of the 2500"));
  first.reset();
  EXPECT_EQ(driver->allocate(1000)->size(), 1000);
}

TEST_F(OpenClDriver, RecoversWhenAnyCallRunsOutOfMemory) {
  static constexpr cl_int kFull = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  const auto refuse = [](auto...) { return kFull; };
  const auto give_nothing = [](auto... arguments) {
    *std::get<sizeof...(arguments) - 1>(std::tuple(arguments...)) = kFull;
    return nullptr;
  };
  const std::function<void()> breakages[] = {
      [&] { mock.clCreateBuffer = give_nothing; },
      [&] { mock.clEnqueueMapBuffer = give_nothing; },
      [&] { mock.clEnqueueWriteBuffer = refuse; },
      [&] { mock.clEnqueueNDRangeKernel = refuse; },
      [&] { mock.clEnqueueReadBuffer = refuse; },
      [&] { mock.clSetKernelArg = refuse; },
      [&] { mock.clFinish = [&](cl_command_queue queue) { return real->clFinish(queue), kFull; }; },
  };
  const LoweredLimits discrete({.may_share_memory = false});
  for (const opencl::Profile profile : {opencl::Profile::Desktop, opencl::Profile::Mobile}) {
    const auto driver = open({.profile = profile});
    for (const auto& breakage : breakages) {
      const auto queue = driver->make_queue();
      breakage();
      EXPECT_THAT(error_of([&] { works(*driver, *queue); }),
                  HasSubstr("out of memory (CL_MEM_OBJECT_ALLOCATION_FAILURE). Use a smaller batch"));
      mock = {.real = real};
      EXPECT_TRUE(works(*driver, *queue)) << &breakage - breakages;
    }
  }
}

TEST_F(OpenClDriver, SetsValuesOnlyWhenTheyChange) {
  const auto driver = open();
  const auto queue = driver->make_queue();
  const auto y = driver->allocate(16);
  int calls = 0;
  ULNA_COUNT_CALLS(clSetKernelArg, calls);
  for (const auto& [amount, want] : {std::pair{7, 5}, {7, 3}, {8, 4}}) {
    calls = 0;
    add(*driver, *queue, nullptr, *y, amount);
    EXPECT_EQ(calls, want);
    EXPECT_EQ(contents(*queue, *y), Numbers(4, amount));
  }
  const opencl::Argument one[] = {{y.get()}};
  EXPECT_THAT(error_of([&] { queue->launch(built(*driver), one, {}); }), HasSubstr("takes 5 arguments"));
}

TEST_F(OpenClDriver, FlushesNowAndThen) {
  const auto driver = open();
  const auto queue = driver->make_queue();
  const auto y = driver->allocate(16);
  int flushes = 0;
  ULNA_COUNT_CALLS(clFlush, flushes);
  for (int i = 0; i < 200; ++i) add(*driver, *queue, nullptr, *y, i);
  EXPECT_THAT(flushes, testing::AllOf(testing::Ge(3), testing::Le(10)));
  EXPECT_EQ(contents(*queue, *y), Numbers(4, 199));
}

TEST_F(OpenClDriver, ALongRunWaitsNowAndThen) {
  const auto driver = open();
  const auto queue = driver->make_queue();
  const auto y = driver->allocate(16);
  add(*driver, *queue, nullptr, *y, 1);
  mock.clEnqueueNDRangeKernel = [](auto...) { return CL_SUCCESS; };
  int waits = 0;
  ULNA_COUNT_CALLS(clFinish, waits);
  for (int i = 0; i < 50'000; ++i) add(*driver, *queue, nullptr, *y, 1);
  EXPECT_EQ(waits, 3);
  mock.clFinish = {};
}

TEST_F(OpenClDriver, ReportsTheFirstFaultAndGoesOn) {
  const auto driver = open();
  const auto queue = driver->make_queue();
  const auto y = driver->allocate_for_transfer(16);
  add(*driver, *queue, nullptr, *y, -5, "first");
  add(*driver, *queue, y.get(), *y, 1, "second");
  add(*driver, *queue, y.get(), *y, 1, "third");
  Numbers got(4);
  queue->download({y.get()}, std::as_writable_bytes(std::span(got)));
  EXPECT_EQ(error_of([&] { queue->finish(); }), "second");
  EXPECT_EQ(got, Numbers(4, -3));
  EXPECT_TRUE(works(*driver, *queue));
}

TEST_F(OpenClDriver, BuildsEachProgramOnceForAllThreads) {
  std::vector<std::pair<int, int>> progress;
  const auto driver = open({.progress = [&](int done, int total) { progress.emplace_back(done, total); }});
  std::atomic<int> builds = 0;
  ULNA_COUNT_CALLS(clBuildProgram, builds);
  const opencl::SharedSource source("kernel void NAME() {}");
  const auto* other = &driver->program("other", source, "#define NAME other\n");
  const std::array programs = {other, &driver->program("third", source, "#define NAME third\n"), other};
  driver->build(programs);
  driver->build(programs);
  EXPECT_EQ(progress, (std::vector<std::pair<int, int>>{{0, 2}, {1, 2}, {2, 2}}));
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads)
      thread = std::jthread([&] { EXPECT_TRUE(works(*driver, *driver->make_queue())); });
  }
  EXPECT_EQ(builds, 3);
}

TEST_F(OpenClDriver, BuildFailureNamesTheKernelAndGivesTheLog) {
  const std::string message = error_of([] { built(*open(), "broken", "kernel void broken() { no_such_name = 1; }"); });
  EXPECT_THAT(message, HasSubstr("the kernel \"broken\""));
  EXPECT_THAT(message, HasSubstr("no_such_name"));
}

TEST_F(OpenClDriver, ObeysLimitsOnGroups) {
  constexpr const char* kSource = R"(
kernel void stage(global int* y) {
  local int tile[512];
  tile[y[0]] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  y[1] = tile[y[2]];
})";
  const LoweredLimits limits({.largest_group = 2, .local_memory = 1024});
  const auto driver = open();
  EXPECT_EQ(driver->largest_group(built(*driver)), 2);
  EXPECT_EQ(driver->largest_group(built(*driver, "stage", kSource)), 0);
  EXPECT_THAT(error_of([&] { works(*driver, *driver->make_queue()); }), HasSubstr("CL_INVALID_WORK_GROUP_SIZE"));
}

TEST_F(OpenClDriver, StandInsAreComposedOnlyIfTheChoiceMayNotFit) {
  const LoweredLimits limits({.largest_group = 16});
  const auto driver = open();
  const auto choose = [&](Index first_group) {
    int made = 0;
    const opencl::Choice choice(*driver, false, 5, [&](int number) {
      ++made;
      opencl::Launch launch("range");
      launch.define("IS_DOUBLE", 0).define("IS_FLOAT", 0).output("y", opencl::View::scratch(DType::UInt32));
      return launch.groups({1, 1, 1}, number == 0 ? first_group : 8).label(std::to_string(number));
    });
    choice.settle(*driver);
    return std::pair(made, choice.describe());
  };
  EXPECT_THAT(choose(16), testing::Pair(3, "0"));
  EXPECT_THAT(choose(16), testing::Pair(1, "0"));
  EXPECT_THAT(choose(32), testing::Pair(3, "3"));
}

TEST_F(OpenClDriver, NoNameOrFloatOfAModelReachesAKernelsSource) {
  std::vector<std::string> sources;
  mock.clCreateProgramWithSource = [&](cl_context context, cl_uint count, const char** texts, auto... rest) {
    sources.emplace_back(texts[0]);
    return real->clCreateProgramWithSource(context, count, texts, rest...);
  };
  for (const auto& [name, number] : {std::pair<std::string, float>{"plain", 0.5F}, {"*/\n#error \"", NAN}}) {
    Net net;
    const ValueId x = net.input({4});
    const auto add_nodes = [&, alpha = number] {
      return std::vector{net.add(Clamp{{-alpha, alpha}}, {net.add(Unary{Unary::Kind::Elu, alpha}, {x})})};
    };
    Runner(compile(net.model(net.import_node({0, name, name}, {x}, {{}}, add_nodes)), through_mock())).run(net.inputs);
  }
  ASSERT_EQ(sources.size(), 2U);
  EXPECT_EQ(sources[0], sources[1]);
}

/// OpenCL lets a device do without subnormal floats.
TEST_F(OpenClDriver, DividesByHugeNumbersWithoutSubnormals) {
  mock.clBuildProgram = [&](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                            auto... rest) {
    const std::string flushing = fmt::format("{} -cl-denorms-are-zero", options);
    return real->clBuildProgram(program, count, devices, flushing.c_str(), rest...);
  };
  Net net;
  const auto input = [&](double value) { return net.input(tensor_of_reals(DType::Float32, {1}, std::array{value})); };
  const ValueId a = input(0x3p125);
  const Model model = net.model({binary(net, Binary::Kind::Div, a, input(0x3p126))});
  EXPECT_FLOAT_EQ(Runner(compile(model, through_mock())).run(net.inputs)[0].values<float>()[0], 0.5F);
}

TEST_F(OpenClDriver, RefusesAForkedChildAndLeavesTheDriverAlone) {
  auto driver = open();
  auto queue = driver->make_queue();
  auto memory = driver->allocate(16);
  ASSERT_TRUE(works(*driver, *queue));
  const pid_t child = fork();
  if (child == 0) {
    // Any call that reaches the library now crashes.
    mock = {};
    const auto refuses = [](FunctionRef<void()> action) { return error_of(action).find("fork") != std::string::npos; };
    const bool refused = refuses([&] { queue->finish(); }) && refuses([&] { driver->allocate(16); }) &&
                         refuses([&] { driver->make_queue(); }) && refuses([&] { built(*driver); }) &&
                         refuses([] { open(); });
    memory.reset();
    queue.reset();
    driver.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(works(*driver, *queue));
}

TEST_F(OpenClDriver, SaysWhatToSetWithoutAPlatform) {
  // A library is asked for its platforms once for each name.
  const std::filesystem::path path = ULNA_MOCK_OPENCL;
  const opencl::Options options = {.library = path.parent_path() / "." / path.filename()};
  mock.clGetPlatformIDs = [](auto...) { return CL_PLATFORM_NOT_FOUND_KHR; };
  EXPECT_THROW(opencl::list_devices(options), opencl::Unavailable);
  EXPECT_THAT(error_of([&] { opencl::open_driver(options, {}); }), HasSubstr("OCL_ICD_VENDORS"));
}

}  // namespace
}  // namespace ulna::test
