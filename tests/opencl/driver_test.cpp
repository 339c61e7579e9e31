// Memory, queues, programs and their cache.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "opencl/driver_support.hpp"

namespace ulna::test {
namespace {

using opencl::LoweredLimits;

class Folder {
 public:
  Folder() { std::filesystem::create_directories(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path); }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / fmt::format("ulna-opencl-{}", getpid());
};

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
  const auto* other = &driver->program("other", "kernel void other() {}");
  const std::array programs = {other, &driver->program("third", "kernel void third() {}"), other};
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

TEST_F(OpenClDriver, CachesBinariesAndRebuildsThoseThatItCannotUse) {
  const Folder cache;
  int compiled = 0;
  ULNA_COUNT_CALLS(clCreateProgramWithSource, compiled);
  const auto compiles = [&] {
    compiled = 0;
    const auto driver = open({}, cache.path);
    EXPECT_TRUE(works(*driver, *driver->make_queue()));
    EXPECT_EQ(driver->cache_problem(), "");
    return compiled == 1;
  };
  EXPECT_TRUE(compiles());
  EXPECT_FALSE(compiles());

  const std::filesystem::path file = std::filesystem::directory_iterator(cache.path / "opencl")->path();
  for (const int at : {8, 100}) {
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(at) << "damage";
    EXPECT_TRUE(compiles()) << at;
  }
  std::filesystem::resize_file(file, 20);
  EXPECT_TRUE(compiles());
  EXPECT_FALSE(compiles());

  mock.clCreateProgramWithBinary = [](auto, auto, auto, auto, auto, auto, cl_int* status) {
    *status = CL_INVALID_BINARY;
    return nullptr;
  };
  EXPECT_TRUE(compiles());
  mock.clCreateProgramWithBinary = {};
  pretend(CL_DRIVER_VERSION, "a newer one");
  EXPECT_TRUE(compiles());
}

TEST_F(OpenClDriver, AsksForNoBinaryWithoutACache) {
  int questions = 0;
  ULNA_COUNT_CALLS(clGetProgramInfo, questions);
  built(*open());
  EXPECT_EQ(questions, 0);
}

TEST_F(OpenClDriver, KeepsWhatEachDriverTuned) {
  const Folder cache;
  const auto a = open({}, cache.path), b = open({}, cache.path);
  a->keep_tuned({1, 2}, 5);
  b->keep_tuned({3, 4}, 0);
  const auto later = open({}, cache.path);
  EXPECT_EQ(later->tuned({1, 2}), 5);
  EXPECT_EQ(later->tuned({3, 4}), 0);
  EXPECT_EQ(later->tuned({5, 6}), std::nullopt);
  pretend(CL_DEVICE_NAME, "another");
  EXPECT_EQ(open({}, cache.path)->tuned({1, 2}), std::nullopt);
}

TEST_F(OpenClDriver, ACacheThatCannotBeWrittenIsOnlyAProblem) {
  const Folder folder;
  std::ofstream(folder.path / "file") << "in the way";
  const auto driver = open({}, folder.path / "file");
  driver->keep_tuned({1, 2}, 5);
  EXPECT_EQ(driver->tuned({1, 2}), 5);
  EXPECT_THAT(driver->cache_problem(), HasSubstr("cannot make the folder"));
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
