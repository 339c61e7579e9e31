// What the tests of Arm NN's API share.
#pragma once

#include <gtest/gtest.h>

#include <armnn/ArmNN.hpp>
#include <filesystem>
#include <string>
#include <vector>

namespace armnn::test {

using Floats = std::vector<float>;

TensorInfo floats(const TensorShape& shape);

/// Connects the first outputs of `sources` to the layer's inputs, and describes its first output.
IConnectableLayer* wire(IConnectableLayer* layer, const std::vector<IConnectableLayer*>& sources,
                        const TensorInfo& info);
IConnectableLayer* add_input(INetwork& network, LayerBindingId id, const TensorInfo& info, const char* name = nullptr);
IConnectableLayer* add_output(INetwork& network, LayerBindingId id, IConnectableLayer* source,
                              const char* name = nullptr);

/// Output 9, "y", is (2 * x + 1) * x for the input 7, "x". Both are [1, 4]. The layers between are `name` and
/// "product".
INetworkPtr small_network(const char* name = "linear");

/// A network in a runtime of its own.
struct Loaded {
  explicit Loaded(const INetwork& network, const OptimizerOptionsOpaque& options = {},
                  const IRuntime::CreationOptions& creation = {}, const std::vector<BackendId>& backends = {"CpuAcc"});

  /// For a network with one input and one output of floats.
  Floats run(const Floats& input, LayerBindingId input_id = 7, LayerBindingId output_id = 9) const;

  IRuntimePtr runtime;
  NetworkId id = -1;
  std::vector<std::string> messages;
};

/// Collects the log while it lives.
class Log {
 public:
  explicit Log(LogSeverity lowest = LogSeverity::Warning);
  ~Log();
  const std::string& text() const { return *text_; }

 private:
  std::shared_ptr<std::string> text_;
};

/// What a strategy is shown.
struct Visits : IStrategy {
  void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                       const std::vector<ConstTensor>& constants, const char* name, LayerBindingId id) override;

  std::vector<const IConnectableLayer*> layers;
  std::vector<std::vector<ConstTensor>> constants;
  /// As "Input x 7; Floor f 0; ".
  std::string summary;
};

testing::AssertionResult has(const std::string& text, const std::string& part);

/// Empty if ../shared is not there.
std::filesystem::path shared_path(const std::string& relative);
std::vector<uint8_t> bytes_of(const std::filesystem::path& path);

/// A new, empty one.
std::filesystem::path scratch_folder();

}  // namespace armnn::test

#define EXPECT_REFUSED(statement, Thrown, part)        \
  EXPECT_THROW(                                        \
      try { statement; } catch (const Thrown& error) { \
        EXPECT_TRUE(has(error.what(), part));          \
        throw;                                         \
      },                                               \
      Thrown)
