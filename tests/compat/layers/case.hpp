// A network of one layer, and what it must give. All of this folder builds against Arm NN 20.08 too.
#pragma once

#include <armnn/Version.hpp>

#include "data.hpp"

/// Whether the API has what came after 20.08.
#define NEWER_API (ARMNN_MAJOR_VERSION > 22)

namespace armnn::test {

using Constants = std::vector<ConstTensor>;

struct Builder {
  std::string layer;
  /// As they are written. Their number tells overloads apart.
  std::string arguments;
  std::function<IConnectableLayer*(INetwork&, const Constants&)> call;
};

/// A call of AddNameLayer. Its arguments may use `k`, the case's constants.
#define ADD(Name, ...)                                                                                    \
  Builder {                                                                                               \
    #Name, #__VA_ARGS__,                                                                                  \
        [=](INetwork& n, [[maybe_unused]] const Constants& k) { return n.Add##Name##Layer(__VA_ARGS__); } \
  }

/// A descriptor with some fields changed.
#define WITH(Name, ...) \
  [&] {                 \
    Name##Descriptor d; \
    __VA_ARGS__;        \
    return d;           \
  }()

/// The types, besides those that it is written in, that a case's floats take.
enum class Also {
  Nothing,
  Float16,
  /// Float16 and both 8-bit types, with the input's scale for the output.
  Moved,
  /// The same, but the output has a scale that fits its values.
  Computed,
  /// The same, but the output has steps of 1/256.
  Probabilities,
  /// As Computed, and with a scale for each output channel. The constants are the weights, and perhaps the bias.
  Weighted,
};

struct Case {
  /// What tells it from the builder's other cases. add() makes it the whole name.
  std::string name;
  Builder builder;
  std::vector<Data> inputs, outputs;
  Also also = Also::Computed;
  /// They also feed the layer's slots after `inputs`: from Constant layers, or with `constants_vary` as inputs.
  std::vector<Data> constants = {};
  int channel_axis = 0;
  bool constants_vary = false;
  /// A part of the message with which Optimize refuses the network, if it must.
  std::string refusal = "";
};

/// Adds the case to the table, in all its types.
void add(Case c);
/// Adds a case that is written with the channels last, in that layout.
void add(DataLayout layout, Case c);

inline constexpr DataLayout kLayouts[] = {DataLayout::NHWC, DataLayout::NCHW};

const std::vector<Case>& all_cases();
void add_elementwise_cases();
void add_movement_cases();
void add_norm_cases();
void add_recurrent_cases();
void add_special_cases();
void add_window_cases();

INetworkPtr build(const Case& c);
std::vector<Bytes> run(const Case& c, const INetwork& network, const std::string& backend);
Bytes serialized(const INetwork& network);
/// 20.08 finds its CpuRef in the folder that the variable ARMNN_BACKENDS names.
IRuntime& runtime();

/// Prints what applications lean on besides results, as lines of a question, a tab and the answer.
void print_behaviour();
/// Runs `work` in a child process, since 20.08 may crash. Returns what it returned or threw, or that it crashed.
std::string apart(const std::function<std::string()>& work);

}  // namespace armnn::test
