// IRuntime, and the options of it and of Optimize.
#include <armnn/BackendRegistry.hpp>
#include <armnn/Threadpool.hpp>
#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "support.hpp"

namespace armnn::test {
namespace {

const Floats kInput = {1, 2, -3, 0.5f}, kOutput = {3, 10, 15, 1};
const TensorInfo kInfo = floats({1, 4});

TEST(Runtime, RunsOnEachBackend) {
  for (const BackendId& backend : BackendRegistryInstance().GetBackendIds()) {
    const Loaded loaded(*small_network(), {}, {}, {backend});
    EXPECT_EQ(loaded.run(kInput), kOutput) << backend;
    EXPECT_EQ(loaded.run({0, 1, 0, 1}), (Floats{0, 3, 0, 3})) << backend;
    // So small a network is not worth a trip to a device, which is reported.
    EXPECT_EQ(loaded.messages.empty(), backend != Compute::GpuAcc) << backend;
    EXPECT_TRUE(loaded.runtime->GetDeviceSpec().GetSupportedBackends().contains(backend));
  }
  EXPECT_TRUE(BackendRegistryInstance().GetBackendIdsAsString().starts_with("CpuAcc, CpuRef"));
}

TEST(Runtime, TakesTensorsByBindingId) {
  const INetworkPtr network = INetwork::Create();
  IConnectableLayer *a = add_input(*network, 5, kInfo), *b = add_input(*network, -1, kInfo);
  IConnectableLayer* difference = wire(network->AddSubtractionLayer(), {a, b}, kInfo);
  add_output(*network, 5, difference);
  add_output(*network, 0, difference);
  add_output(*network, 3, b);
  const Loaded loaded(*network);
  Floats first(4), second(4), third(4);
  ASSERT_EQ(loaded.runtime->EnqueueWorkload(
                loaded.id, {{-1, {kInfo, kInput}}, {5, {kInfo, kOutput}}},
                {{3, {kInfo, third.data()}}, {0, {kInfo, second.data()}}, {5, {kInfo, first.data()}}}),
            Status::Success);
  EXPECT_EQ(first, (Floats{2, 8, 18, 0.5f}));
  EXPECT_EQ(second, first);
  EXPECT_EQ(third, kInput);
}

TEST(Runtime, TakesUnalignedAndOverlappingBuffers) {
  const Loaded loaded(*small_network());
  for (const int offset : {0, 1}) {
    alignas(float) char bytes[17];
    std::memcpy(bytes + offset, kInput.data(), 16);
    const Tensor tensor(kInfo, bytes + offset);
    ASSERT_EQ(loaded.runtime->EnqueueWorkload(loaded.id, {{7, tensor}}, {{9, tensor}}), Status::Success);
    EXPECT_EQ(std::memcmp(bytes + offset, kOutput.data(), 16), 0);
  }
}

TEST(Runtime, RefusesWrongTensors) {
  const Loaded loaded(*small_network());
  Floats room(8);
  const Tensor good(kInfo, room.data());
  const struct {
    InputTensors inputs;
    OutputTensors outputs;
    const char* message;
  } cases[] = {
      {{}, {{9, good}}, "no tensor is given for input 7"},
      {{{7, good}}, {}, "no tensor is given for output 9"},
      {{{8, good}}, {{9, good}}, "no input with the binding id 8"},
      {{{7, good}, {7, good}}, {{9, good}}, "input 7 is given twice"},
      {{{7, Tensor(floats({1, 5}), room.data())}},
       {{9, good}},
       "is Float32 [1,4], but the tensor for it is Float32 [1,5]"},
      {{{7, good}}, {{9, Tensor(floats({3}), room.data())}}, "output 9 is Float32 [1,4]"},
      {{{7, Tensor({{1, 4}, DataType::Signed32}, room.data())}}, {{9, good}}, "Signed32"},
      {{{7, good}}, {{9, Tensor(kInfo, nullptr)}}, "null pointer"},
  };
  for (const auto& c : cases) {
    EXPECT_REFUSED(loaded.runtime->EnqueueWorkload(loaded.id, c.inputs, c.outputs), InvalidArgumentException,
                   c.message);
  }
  EXPECT_EQ(loaded.run(kInput), kOutput);
}

TEST(Runtime, ForgetsAnUnloadedNetwork) {
  const Log log;
  const Loaded loaded(*small_network());
  IRuntime& runtime = *loaded.runtime;
  const auto handle = runtime.CreateWorkingMemHandle(loaded.id);
  EXPECT_EQ(runtime.UnloadNetwork(loaded.id), Status::Success);
  EXPECT_EQ(runtime.UnloadNetwork(loaded.id), Status::Failure);
  EXPECT_EQ(runtime.EnqueueWorkload(loaded.id, {}, {}), Status::Failure);
  EXPECT_EQ(runtime.Execute(*handle, {}, {}), Status::Failure);
  EXPECT_EQ(runtime.GetProfiler(loaded.id), nullptr);
  EXPECT_REFUSED(runtime.GetInputTensorInfo(loaded.id, 7), InvalidArgumentException, "no network is loaded");
  EXPECT_TRUE(has(log.text(), "Error: no network is loaded with the id 0"));
}

TEST(Runtime, SaysWhyItCannotLoad) {
  const Log log;
  const IRuntimePtr runtime = IRuntime::Create({});
  NetworkId id = 0;
  std::string error;
  EXPECT_EQ(runtime->LoadNetwork(id, {nullptr, nullptr}, error), Status::Failure);
  EXPECT_TRUE(has(error, "null pointer"));
  EXPECT_EQ(runtime->LoadNetwork(id, Optimize(*small_network(), {"CpuRef"}, runtime->GetDeviceSpec()), error,
                                 {MemorySource::DmaBuf, MemorySource::Malloc}),
            Status::Failure);
  EXPECT_TRUE(has(error, "MemorySource::Malloc"));
}

TEST(Runtime, RunsInImportedBuffers) {
  const Loaded loaded(*small_network());
  IRuntime& runtime = *loaded.runtime;
  Floats input = kInput, output(4), other(4);
  const auto inputs = runtime.ImportInputs(loaded.id, {{7, {kInfo, input}}}, MemorySource::Malloc);
  const auto outputs = runtime.ImportOutputs(loaded.id, {{9, {kInfo, output.data()}}, {9, {kInfo, other.data()}}});
  ASSERT_EQ(runtime.EnqueueWorkload(loaded.id, {}, {}, inputs, {outputs.at(0)}), Status::Success);
  input[0] = 10;
  ASSERT_EQ(runtime.Execute(*runtime.CreateWorkingMemHandle(loaded.id), {}, {}, inputs, {outputs.at(1)}),
            Status::Success);
  EXPECT_EQ(output, kOutput);
  EXPECT_EQ(other[0], 210);

  EXPECT_EQ(runtime.ImportInputs(loaded.id, {{7, {kInfo, input}}}), inputs);
  ASSERT_EQ(runtime.EnqueueWorkload(loaded.id, {{7, {kInfo, kInput}}}, {{9, {kInfo, output.data()}}}, inputs),
            Status::Success);
  EXPECT_EQ(output, other);

  runtime.ClearImportedInputs(loaded.id, inputs);
  EXPECT_REFUSED(runtime.EnqueueWorkload(loaded.id, {}, {}, inputs, {outputs[0]}), InvalidArgumentException,
                 "no imported input");
  EXPECT_THROW(runtime.ImportInputs(loaded.id, {{7, {kInfo, input}}}, MemorySource::DmaBuf), MemoryImportException);
}

TEST(Runtime, ServesSeveralThreads) {
  const Loaded loaded(*small_network());
  std::atomic<int> right = 0;
  const auto work = [&](float x) {
    const auto handle = loaded.runtime->CreateWorkingMemHandle(loaded.id);
    EXPECT_FALSE(handle->IsAllocated());
    const Floats input(4, x), expected(4, (2 * x + 1) * x);
    for (int i = 0; i < 100; ++i) {
      Floats output(4);
      loaded.runtime->Execute(*handle, {{7, {kInfo, input}}}, {{9, {kInfo, output.data()}}});
      right += output == expected && loaded.run(input) == expected && handle->IsAllocated();
      if (i == 50) handle->Free();
    }
  };
  std::vector<std::thread> threads;
  for (const float x : {1.f, 2.f, 3.f, 4.f}) threads.emplace_back(work, x);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 400);
}

TEST(Runtime, HasAThreadpool) {
  struct Counter : IAsyncExecutionCallback {
    void Notify(Status status, InferenceTimingPair) override { ++(status == Status::Success ? successes : failures); }
    std::atomic<int> successes = 0, failures = 0;
  };
  const Log log;
  const Loaded loaded(*small_network());
  IRuntime* runtime = loaded.runtime.get();
  const auto counter = std::make_shared<Counter>();
  std::vector<Floats> outputs(30, Floats(4));
  Threadpool pool(2, runtime, {runtime->CreateWorkingMemHandle(loaded.id), runtime->CreateWorkingMemHandle(loaded.id)});
  for (int i = 0; Floats & output : outputs) {
    pool.Schedule(loaded.id, {{7, {kInfo, kInput}}}, {{9, {kInfo, output.data()}}},
                  static_cast<QosExecPriority>(i++ % 3), counter);
  }
  pool.Schedule(loaded.id, {}, {}, QosExecPriority::High, counter);
  EXPECT_THROW(pool.Schedule(loaded.id + 1, {}, {}, QosExecPriority::Low, counter), RuntimeException);
  pool.TerminateThreadPool();
  EXPECT_EQ(counter->successes, 30);
  EXPECT_EQ(counter->failures, 1);
  EXPECT_EQ(outputs, std::vector(30, kOutput));
}

TEST(Options, AnUnknownBackendFallsThrough) {
  const Log log;
  const Loaded loaded(*small_network(), {}, {}, {"EthosNAcc", "CpuRef"});
  EXPECT_EQ(loaded.run(kInput), kOutput);
  EXPECT_TRUE(has(loaded.messages.at(0), "WARNING: there is no backend \"EthosNAcc\""));
  EXPECT_TRUE(has(log.text(), "Warning: there is no backend \"EthosNAcc\""));
  std::vector<std::string> messages;
  EXPECT_THROW(Optimize(*small_network(), {"X"}, loaded.runtime->GetDeviceSpec(), {}, messages),
               InvalidArgumentException);
  EXPECT_TRUE(has(messages.back(), "ERROR: none of the backends"));
  EXPECT_THROW(Optimize(*small_network(), {}, loaded.runtime->GetDeviceSpec()), InvalidArgumentException);
}

TEST(Options, TheNumberOfThreadsIsHonoured) {
  const Log log(LogSeverity::Debug);
  OptimizerOptionsOpaque options;
  options.AddModelOption({"CpuAcc", {{"NumberOfThreads", 3U}, {"FastMathEnabled", true}}});
  options.AddModelOption({"GpuAcc", {{"MLGOTuningFilePath", ""}, {"SaveCachedNetwork", false}}});
  EXPECT_TRUE(Loaded(*small_network(), options).messages.empty());
  EXPECT_TRUE(has(log.text(), "for cpu with 3 thread(s)"));
  EXPECT_TRUE(has(options.ToString(), "Option: NumberOfThreads\n\t\t\tValue: 3"));
}

TEST(Options, WhatIsNotHonouredIsReported) {
  const Log log;
  IRuntime::CreationOptions creation;
  creation.m_DynamicBackendsPath = "plug-ins";
  creation.m_ProfilingOptions.m_EnableProfiling = true;
  creation.m_BackendOptions = {{"CpuRef", {{"MemoryOptimizerStrategy", "ConstantMemoryStrategy"}}}};
  OptimizerOptions options(true, false);
  options.m_ModelOptions = {{"CpuAcc", {{"NumberOfThreads", 65}, {"FastMathEnabled", "yes"}}},
                            {"GpuAcc", {{"MLGOTuningFilePath", "a"}}}};
  const INetworkPtr network = small_network();
  Visits visits;
  network->ExecuteStrategy(visits);
  const_cast<IConnectableLayer*>(visits.layers[1])->BackendSelectionHint(BackendId("GpuAcc"));
  const Loaded loaded(*network, options, creation, {"CpuRef"});
  EXPECT_EQ(loaded.messages.size(), 5U);
  for (const char* part :
       {"m_DynamicBackendsPath", "m_ProfilingOptions", "MemoryOptimizerStrategy", "from 0 to 64", "must be a bool",
        "MLGOTuningFilePath", "runs on CpuRef, not on GpuAcc", "floats stay fp32"}) {
    EXPECT_TRUE(has(log.text(), part));
  }
  creation.m_ProtectedMode = true;
  EXPECT_REFUSED(IRuntime::Create(creation), InvalidArgumentException, "m_ProtectedMode");
  EXPECT_REFUSED(Loaded(*network, {true, false, true}), InvalidArgumentException, "Choose one");
}

TEST(Options, ACustomAllocatorGivesTheMemory) {
  struct Counting : ICustomAllocator {
    void* allocate(size_t bytes, size_t alignment) override {
      ++given;
      return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    }
    void free(void* memory) override { ++freed, std::free(memory); }
    MemorySource GetMemorySourceType() override { return MemorySource::Malloc; }
    int given = 0, freed = 0;
  };
  const auto allocator = std::make_shared<Counting>();
  IRuntime::CreationOptions creation;
  creation.m_CustomAllocatorMap = {{"CpuAcc", allocator}};
  {
    // It is the options of the runtime that loads which count.
    Loaded loaded(*small_network(), {}, creation);
    loaded.runtime->LoadNetwork(loaded.id,
                                Optimize(*small_network(), {"CpuAcc"}, IRuntime::Create({})->GetDeviceSpec()));
    const int before = allocator->given;
    EXPECT_EQ(loaded.run(kInput), kOutput);
    EXPECT_GT(allocator->given, before);
  }
  EXPECT_EQ(allocator->freed, allocator->given);
}

/// A tuning file as Arm NN writes it, and an empty cache file.
struct GpuFiles : testing::Test {
  void SetUp() override {
    if (!BackendRegistryInstance().IsBackendRegistered("GpuAcc")) GTEST_SKIP() << "there is no OpenCL device";
    std::ofstream(tuning) << "gemm_mm;4;4;1\n";
    std::ofstream(cache).close();
  }

  void run(int level, bool saves, const IGpuAccTunedParametersPtr& parameters = nullptr) const {
    const INetworkPtr network = INetwork::Create();
    IConnectableLayer* dense = network->AddFullyConnectedLayer({}, ConstTensor(floats({4, 1}), kOutput));
    add_output(*network, 9, wire(dense, {add_input(*network, 7, kInfo)}, floats({1, 1})));
    IRuntime::CreationOptions creation;
    creation.m_GpuAccTunedParameters = parameters;
    creation.m_BackendOptions = {{"GpuAcc", {{"TuningLevel", level}, {"TuningFile", tuning}}}};
    OptimizerOptionsOpaque options;
    options.AddModelOption({"GpuAcc", {{"SaveCachedNetwork", saves}, {"CachedNetworkFilePath", cache}}});
    const Loaded loaded(*network, options, creation, {"GpuAcc"});
    EXPECT_EQ(loaded.run(kInput), Floats{-21.5f});
    EXPECT_TRUE(loaded.messages.empty());
    EXPECT_EQ(bytes_of(tuning).size(), 14U);
  }

  const std::string folder = scratch_folder(), tuning = folder + "/tuning", cache = folder + "/cache";
};

TEST_F(GpuFiles, ArmNNsOwnAreAMiss) {
  run(0, false);
  EXPECT_FALSE(std::filesystem::exists(cache + ".ulna") || std::filesystem::exists(tuning + ".ulna"));
  run(0, true);
  EXPECT_FALSE(std::filesystem::is_empty(cache + ".ulna"));
}

TEST_F(GpuFiles, TuningIsKeptBesideThem) {
  if (std::getenv("ULNA_SLOW_TESTS") == nullptr) GTEST_SKIP() << "tuning is slow, and needs ULNA_SLOW_TESTS=1";
  using Parameters = IGpuAccTunedParameters;
  const auto parameters = Parameters::Create(Parameters::Mode::UpdateTunedParameters, Parameters::TuningLevel::Rapid);
  parameters->Load(tuning.c_str());
  run(0, false, parameters);
  parameters->Save((folder + "/saved").c_str());
  EXPECT_FALSE(std::filesystem::is_empty(folder + "/saved.ulna"));
  run(1, false);
  EXPECT_FALSE(std::filesystem::is_empty(tuning + ".ulna"));
}

}  // namespace
}  // namespace armnn::test
