// The debug option, the profiler, pictures and the log.
#include <armnn/backends/TensorHandle.hpp>
#include <nlohmann/json.hpp>
#include <sstream>
#include <ulna/ulna.hpp>

#include "support.hpp"

namespace armnn::test {
namespace {

using Json = nlohmann::ordered_json;

const Floats kInput = {1, 2, -3, 0.5f};
const char* const kOddName = "a\"},\\l|<é>&\n\xff/../b";
const char* const kOddNameAsText = "a\"},\\l|<é>&\\x0a\\xff/../b";

Json printed(const IProfiler& profiler) {
  std::stringstream text;
  profiler.Print(text);
  return Json::parse(text).at("ArmNN");
}

TEST(Debug, TheCallbackSeesEachLayer) {
  const INetworkPtr network = small_network();
  Visits visits;
  network->ExecuteStrategy(visits);
  const Loaded loaded(*network, {false, true});
  std::vector<std::pair<uint64_t, Floats>> seen;
  loaded.runtime->RegisterDebugCallback(loaded.id, [&](LayerGuid guid, unsigned slot, ITensorHandle* tensor) {
    EXPECT_EQ(slot, 0U);
    EXPECT_EQ(tensor->GetStrides(), TensorShape({16, 4}));
    EXPECT_EQ(dynamic_cast<ConstTensorHandle&>(*tensor).GetTensorInfo(), floats({1, 4}));
    const auto* values = static_cast<const float*>(tensor->Map());
    seen.emplace_back(guid, Floats(values, values + tensor->GetShape().GetNumElements()));
    tensor->Unmap();
  });
  const Floats output = loaded.run(kInput);
  EXPECT_EQ(output, (Floats{3, 10, 15, 1}));
  EXPECT_EQ(seen, (decltype(seen){{visits.layers[0]->GetGuid(), kInput},
                                  {visits.layers[1]->GetGuid(), {3, 5, -5, 2}},
                                  {visits.layers[2]->GetGuid(), output}}));

  const Log log;
  const Loaded plain(*network);
  plain.runtime->RegisterDebugCallback(plain.id, [](LayerGuid, unsigned, ITensorHandle*) {});
  EXPECT_TRUE(has(log.text(), "without the debug option"));
}

TEST(Debug, WithoutACallbackItPrints) {
  const Loaded loaded(*small_network(kOddName), {false, true});
  testing::internal::CaptureStdout();
  loaded.run(kInput);
  std::istringstream lines(testing::internal::GetCapturedStdout());
  Json line;
  lines >> line >> line;
  line.erase("layerGuid");
  EXPECT_EQ(line, (Json{{"layerName", kOddNameAsText},
                        {"outputSlot", 0},
                        {"shape", {1, 4}},
                        {"min", -5},
                        {"max", 5},
                        {"data", {{3, 5, -5, 2}}}}));
}

TEST(Debug, OrWritesFiles) {
  const std::filesystem::path before = std::filesystem::temp_directory_path(), folder = scratch_folder();
  OptimizerOptionsOpaque options;
  options.SetDebugToFileEnabled(true);
  setenv("TMPDIR", folder.c_str(), 1);
  Loaded(*small_network(kOddName), options).run(kInput);
  setenv("TMPDIR", before.c_str(), 1);
  std::set<float> firsts;
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder / "ArmNNIntermediateLayerOutputs")) {
    firsts.insert(ulna::read_npy(file).values<float>()[1]);
    ++files;
  }
  EXPECT_EQ(files, 3);
  EXPECT_EQ(firsts, (std::set<float>{2, 5, 10}));
}

TEST(Profiler, TimesEachStepOfEachRun) {
  const Loaded loaded(*small_network(kOddName), {}, {}, {"CpuRef"});
  const std::shared_ptr<IProfiler> profiler = loaded.runtime->GetProfiler(loaded.id);
  loaded.run(kInput);
  EXPECT_FALSE(profiler->IsProfilingEnabled());
  EXPECT_TRUE(printed(*profiler).empty());

  profiler->EnableProfiling(true);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(loaded.run(kInput), (Floats{3, 10, 15, 1}));
  const Json inference = printed(*profiler).at("inference_measurements_#1"), &execute = inference.at("Execute_#4");
  const Json& whole = inference.at("Wall clock time_#1");
  EXPECT_EQ(whole.at("unit"), "us");
  ASSERT_EQ(whole.at("raw").size(), 3U);
  const Json& step = execute.at("RefActivationWorkload_Execute_#5");
  EXPECT_EQ(step.at("type"), "Event");
  EXPECT_TRUE(step.at("GUID").is_string());
  EXPECT_GT(step.at("Wall clock time_#5").at("raw").at(2), 0);
  EXPECT_LT(step.at("Wall clock time_#5").at("raw").at(2), whole.at("raw").at(2));
  EXPECT_TRUE(has(execute.dump(), "RefMultiplicationWorkload_Execute_#"));

  std::ostringstream table;
  profiler->AnalyzeEventsAndWriteResults(table);
  EXPECT_TRUE(has(table.str(), " EnqueueWorkload "));
  EXPECT_TRUE(has(table.str(), std::string(" 3  \"") + kOddNameAsText));

  profiler->EnableNetworkDetailsToStdOut(ProfilingDetailsMethod::DetailsOnly);
  const Json details = printed(*profiler);
  EXPECT_EQ(details.size(), 1U);
  const Json& record = details.at("layer_details_#1").at("RefActivationWorkload_Execute_#2");
  EXPECT_EQ(record.at("LayerName"), kOddNameAsText);
  EXPECT_EQ(record.at("Function"), "Linear");
  EXPECT_EQ(record.at("Input 0"), (Json{{"Shape", "[1,4]"}, {"DataType", "Float32"}, {"Num Dims", "2"}}));
}

TEST(Profiler, TimesOptimizingAndLoading) {
  OptimizerOptionsOpaque options;
  options.SetProfilingEnabled(true);
  const Loaded loaded(*small_network(), options);
  loaded.run(kInput);
  const Json events = printed(*loaded.runtime->GetProfiler(loaded.id));
  EXPECT_TRUE(events.contains("optimize_measurements_#1") && events.contains("loaded_network_measurements_#2"));
  EXPECT_TRUE(has(events.at("inference_measurements_#3").dump(), "\"NeonKernelTimer/0: "));
}

TEST(Dot, ShowsLayersAndKeepsNamesText) {
  const IOptimizedNetworkPtr optimized =
      Optimize(*small_network(kOddName), {"CpuAcc"}, IRuntime::Create({})->GetDeviceSpec());
  Visits visits;
  optimized->ExecuteStrategy(visits);
  std::ostringstream dot;
  EXPECT_EQ(optimized->SerializeToDot(dot), Status::Success);
  EXPECT_TRUE(dot.str().starts_with("digraph Optimized {"));
  EXPECT_TRUE(has(dot.str(), R"(Function : Linear\lA : 2\lB : 1\lLayerName : a\"\},\\l\|\<é\>&amp;\\x0a\\xff/../b\l)"
                             R"(LayerType : Activation\lBackendID : CpuAcc\l}"];)"));
  const auto guid = [&](int layer) { return std::to_string(visits.layers[layer]->GetGuid()); };
  EXPECT_TRUE(has(dot.str(), guid(0) + " -> " + guid(2) + " [label=< [1,4] >];"));
}

TEST(Logging, HasArmNNsLines) {
  const Log log(LogSeverity::Info);
  const INetworkPtr network = small_network();
  Loaded(*network).run(kInput);
  network->PrintGraph();
  ARMNN_LOG(debug) << "unseen";
  for (const char* part :
       {"Info: ArmNN v35.0.0\nInfo: Initialization time: ", "Info: Execution time: ", "Info: Shutdown time: ",
        "Info: layer \"linear\" (Activation), from Float32 [1,4], to Float32 [1,4]\n"}) {
    EXPECT_TRUE(has(log.text(), part));
  }
  EXPECT_FALSE(has(log.text(), "unseen"));

  ConfigureLogging(true, true, StringToLogLevel("ERROR"));
  testing::internal::CaptureStdout();
  ARMNN_LOG(warning) << "unseen";
  ARMNN_LOG(fatal) << "shape " << TensorShape({1, 2}) << ' ' << Status::Failure;
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "Fatal: shape [1,2] Status::Failure\n");
}

}  // namespace
}  // namespace armnn::test
