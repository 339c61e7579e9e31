// One call of a kernel, as lowering describes it: its macros, its arguments in the order of its parameters, its range.
#pragma once

#include <string>
#include <vector>

#include "backends/opencl/driver/driver.hpp"
#include "backends/opencl/sizes.hpp"

namespace ulna::opencl {

/// A tensor as a kernel sees it. It is a value of the graph, memory of its own, or else the step's scratch.
struct View {
  Element element = {};
  ValueId value = kNoValue;
  std::shared_ptr<const DeviceMemory> memory = {};
  /// In bytes, a multiple of kDeviceAlignment.
  Index offset = 0;
  /// In elements. That of a value is known only once memory is planned.
  Index row_stride = 0;
  /// For a value: whether the kernel honours STRIDE, so that it can be some of the channels of a wider tensor.
  bool strided = false;
  /// For such a value, how many rows it has.
  Index rows = 0;
  /// How it rounds when it is quantised.
  Arithmetic arithmetic = Arithmetic::Onnx;

  static View scratch(DType dtype, Index offset = 0, Index row_stride = 0) {
    return {.element = {dtype}, .offset = offset, .row_stride = row_stride};
  }
  /// As unsigned integers of the same width, for kernels that only move elements.
  View raw() const;
};

/// Whether common.cl can decode and encode the element.
bool has_code(const DeviceFacts& facts, const Element& element);

/// A tensor's place, with only its scale and zero point set.
Numbers form_of(const Element& element);

class Launch {
 public:
  /// The kernel `entry`, by default named as the file, in kernels/`file`.cl.
  explicit Launch(std::string_view file, std::string_view entry = {});

  /// A macro must not follow a size that may change between calls, but for a few classes of it.
  Launch& define(std::string_view name, std::string_view text);
  Launch& define(std::string_view name, Index number);
  /// AXES(X), which gives a kernel parameters for any number of axes.
  Launch& define_axes(std::size_t count);
  /// The macros of a tensor, for a name that is no parameter.
  Launch& define_type(std::string_view name, const Element& element, Arithmetic arithmetic = Arithmetic::Onnx);

  /// INPUT(name) and OUTPUT(name).
  Launch& input(std::string_view name, const View& view) { return tensor(name, view, false); }
  Launch& output(std::string_view name, const View& view) { return tensor(name, view, true); }
  /// An int, an int2 and an int4.
  Launch& number(Index value) { return by_value(narrow_index(value)); }
  Launch& number(Index a, Index b) { return by_value(std::array{narrow_index(a), narrow_index(b)}); }
  Launch& number(Index a, Index b, Index c, Index d);
  Launch& numbers(const Numbers& values) { return by_value(values); }
  Launch& divisor(Index size, Index extra = 0) { return by_value(divisor_of(size, extra)); }
  /// A float and a float2.
  Launch& real(float value) { return by_value(value); }
  Launch& real(float a, float b) { return by_value(std::array{a, b}); }
  /// WATCH. The run fails with the node's name and `cause` if the kernel reaches FAULT.
  Launch& watch(const Node& node, std::string_view cause);

  /// At least so many work-items on axis 0, in groups of any size, times `layers` on axis 1. The kernel must pass over
  /// those beyond the count.
  Launch& items(Index count, Index layers = 1);
  /// Groups of exactly `size` work-items, for a kernel with GROUP_OF(size). The size must suit DeviceFacts.
  Launch& groups(std::array<Index, 3> counts, Index size);
  /// Tells alternatives apart in a profile.
  Launch& label(std::string text);

 private:
  friend class Choice;
  struct TensorArgument {
    /// Of its two arguments.
    std::size_t first;
    View view;
    bool is_written;
  };

  Index argument_bytes() const;
  /// Tells apart the first of `count` alternatives by all but where its tensors lie.
  Digest tuning_key(int count) const;
  Launch& tensor(std::string_view name, const View& view, bool is_written);
  template <class T>
  Launch& by_value(const T& value) {
    static_assert(sizeof(T) <= sizeof(Argument::bytes));
    Argument& argument = arguments_.emplace_back(Argument{.size = sizeof(T)});
    std::memcpy(argument.bytes.data(), &value, sizeof(T));
    return *this;
  }

  std::string file_;
  std::string entry_;
  std::string label_;
  std::string macros_;
  std::vector<Argument> arguments_;
  std::vector<TensorArgument> tensors_;
  std::shared_ptr<const std::string> fault_;
  std::size_t fault_argument_ = 0;
  /// While the group's size is free, `range_.groups[0]` counts work-items, and a size of 0 means the default.
  Range range_;
  bool has_free_group_ = false;
};

}  // namespace ulna::opencl
