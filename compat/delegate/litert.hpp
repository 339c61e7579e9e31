// The part of LiteRT's C ABI that the delegate needs. Only the order and the types of the members matter.
//
// These layouts hold from TensorFlow Lite 2.5 to LiteRT 2.4, since later members were added at the ends. A struct that
// LiteRT owns may therefore stop early here, but for Tensor, which lies in an array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace ulna::litert {

enum class Status : int { Ok, Error };

/// Its elements follow it in memory.
template <class T>
struct Array {
  int size;
};
using Ints = Array<int>;

/// Null counts as empty.
template <class T>
std::span<const T> items(const Array<T>* array) {
  static_assert(alignof(T) == alignof(int));
  if (array == nullptr) return {};
  return {reinterpret_cast<const T*>(array + 1), static_cast<std::size_t>(array->size)};
}

struct Free {
  void operator()(Ints* array) const { std::free(array); }
};
/// From malloc, since LiteRT frees those that it takes over.
using OwnedInts = std::unique_ptr<Ints, Free>;

template <class Range>
OwnedInts make_ints(const Range& values) {
  OwnedInts array(static_cast<Ints*>(std::calloc(values.size() + 1, sizeof(int))));
  if (!array) throw std::bad_alloc();
  for (const auto value : values) reinterpret_cast<int*>(array.get() + 1)[array->size++] = static_cast<int>(value);
  return array;
}

// clang-format off
enum class Type : int {
  None, Float32, Int32, UInt8, Int64, String, Bool, Int16, Complex64, Int8, Float16, Float64, Complex128, UInt64,
  Resource, Variant, UInt32, UInt16, Int4, BFloat16, Int2, UInt4
};
// clang-format on

/// `Dynamic` is on the heap, and gets its size in a run. `Prepared` is there too, and gets its values before one.
enum class Allocation : int { None, Constant, Arena, PersistentArena, Dynamic, Prepared };

enum class Quantization : int { None, Affine };

struct Affine {
  Array<float>* scales;
  Ints* zero_points;
  std::int32_t axis;
};

struct SparseAxis {
  /// Numbered as in a file.
  int format;
  int dense_size;
  Ints* segments;
  Ints* indices;
};

struct Sparsity {
  Ints* traversal_order;
  Ints* block_map;
  SparseAxis* axes;
  int axis_count;
};

struct Delegate;

struct Tensor {
  Type type;
  void* data;
  Ints* shape;
  float old_scale;
  std::int32_t old_zero_point;
  Allocation allocation;
  std::size_t bytes;
  const void* mapping;
  const char* name;
  Delegate* delegate;
  int buffer_handle;
  bool is_stale;
  bool is_variable;
  Quantization quantization;
  /// Another struct, unless the quantisation is Affine.
  Affine* affine;
  Sparsity* sparsity;
  const Ints* shape_signature;
};

struct Node {
  /// -1 for a tensor that is left out.
  Ints* inputs;
  Ints* outputs;
  Ints* intermediates;
  Ints* temporaries;
  /// What Registration::init returned.
  void* kernel;
  /// See builtin_options.cpp.
  void* builtin_data;
  const std::uint8_t* custom_options;
  int custom_options_size;
  Delegate* delegate;
};

/// Nodes that become one node of a delegate.
struct Partition {
  Delegate* delegate;
  Ints* nodes;
  Ints* inputs;
  Ints* outputs;
};

struct Context;

/// It is passed by value, and has grown from release to release. On 64-bit processors it may be longer than LiteRT's.
/// On 32-bit ones its size moves the arguments after it, so that they need TensorFlow Lite 2.14 or later.
struct Registration {
  void* (*init)(Context*, const char* partition, std::size_t) = nullptr;
  void (*free)(Context*, void* kernel) = nullptr;
  Status (*prepare)(Context*, Node*) = nullptr;
  Status (*invoke)(Context*, Node*) = nullptr;
  void* profiling_string = nullptr;
  /// Numbered as in a file.
  std::int32_t builtin_code = 0;
  const char* custom_name = nullptr;
  int version = 0;
  void* stable_registration = nullptr;
  void* async_kernel = nullptr;
  /// The first says which inputs an output may overwrite. The rest is room to grow.
  std::uint64_t zeros[sizeof(void*) == 8 ? 8 : 1] = {};
};

/// A sub-graph. The functions that concern nodes work only during Delegate::prepare.
struct Context {
  std::size_t tensor_count;
  Status (*get_execution_plan)(Context*, Ints** nodes);
  Tensor* tensors;
  void* subgraph;
  /// Takes over `shape`.
  Status (*resize_tensor)(Context*, Tensor*, Ints* shape);
  void (*report_error)(Context*, const char* format, ...);
  void* add_tensors;
  Status (*get_node)(Context*, int index, Node**, Registration**);
  Status (*replace_nodes)(Context*, Registration, const Ints* nodes, Delegate*);
  /// -1 if the application has not chosen.
  int recommended_threads;
  void* external_context_functions[2];
  bool allows_float16;
  void* profiler;
  void* memory_functions[5];
  /// The result lasts until the next call.
  Status (*preview_partitions)(Context*, const Ints* nodes, Partition** partitions, int* count);
};

/// With this flag LiteRT neither prepares the nodes before it offers them, nor works out the delegate's shapes.
constexpr std::int64_t kAllowsDynamicTensors = 1;

struct Delegate {
  void* data = nullptr;
  Status (*prepare)(Context*, Delegate*) = nullptr;
  void* buffer_handle_functions[3] = {};
  std::int64_t flags = 0;
  /// The first would make it an opaque delegate. The rest is room to grow.
  void* zeros[8] = {};
};

}  // namespace ulna::litert
