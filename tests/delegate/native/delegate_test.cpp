// What only a C++ caller sees. The tests in Python have the real interpreter.
#include <gtest/gtest.h>

#include <armnn/backends/ITensorHandle.hpp>
#include <armnn_delegate.hpp>
#include <array>
#include <atomic>

#include "litert.hpp"

// As in TensorFlow Lite's own header.
typedef struct TfLiteDelegate : ulna::litert::Delegate {
} TfLiteDelegate;

namespace {
std::atomic<int> allocations = 0;
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
#endif

namespace ulna::litert {
namespace {

using armnnDelegate::DelegateOptions;
using Three = std::array<float, 3>;

/// An interpreter of y = -x, with the delegate applied.
class Negation : Context {
 public:
  explicit Negation(const DelegateOptions& options)
      : Context(), delegate_(armnnDelegate::TfLiteArmnnDelegateCreate(options)) {
    constexpr int kNeg = 59;
    for (Tensor& tensor : tensors_) {
      tensor.type = Type::Float32;
      tensor.shape = three_.get();
      tensor.allocation = Allocation::Arena;
      tensor.bytes = sizeof(Three);
    }
    node_.inputs = zero_.get();
    node_.outputs = one_.get();
    registration_.builtin_code = kNeg;
    partition_ = {delegate_, zero_.get(), zero_.get(), one_.get()};
    tensors = tensors_;
    report_error = ignore;
    resize_tensor = [](Context*, Tensor*, Ints* shape) { return Free()(shape), Status::Ok; };
    get_execution_plan = [](Context* c, Ints** nodes) { return *nodes = self(c).zero_.get(), Status::Ok; };
    get_node = [](Context* c, int, Node** node, Registration** registration) {
      return *node = &self(c).node_, *registration = &self(c).registration_, Status::Ok;
    };
    preview_partitions = [](Context* c, const Ints*, Partition** partitions, int* count) {
      return *partitions = &self(c).partition_, *count = 1, Status::Ok;
    };
    replace_nodes = [](Context* c, Registration kernel, const Ints*, Delegate*) {
      self(c).node_.kernel = kernel.init(c, reinterpret_cast<const char*>(&self(c).partition_), 0);
      self(c).registration_ = kernel;
      return kernel.prepare(c, &self(c).node_);
    };
    EXPECT_EQ(delegate_->prepare(this, delegate_), Status::Ok);
  }

  ~Negation() {
    registration_.free(this, node_.kernel);
    armnnDelegate::TfLiteArmnnDelegateDelete(delegate_);
  }

  Status run(Three& x, Three& y) {
    tensors_[0].data = x.data();
    tensors_[1].data = y.data();
    return registration_.invoke(this, &node_);
  }

 private:
  static Negation& self(Context* context) { return *static_cast<Negation*>(context); }
  static void ignore(Context*, const char*, ...) {}

  TfLiteDelegate* delegate_;
  OwnedInts zero_ = make_ints(std::array{0}), one_ = make_ints(std::array{1}), three_ = make_ints(std::array{3});
  Tensor tensors_[2] = {};
  Node node_ = {};
  Registration registration_;
  Partition partition_ = {};
};

TEST(Delegate, RunsInTheInterpretersBuffersWithoutAllocating) {
  Negation interpreter(armnnDelegate::TfLiteArmnnDelegateOptionsDefault());
  Three x = {}, y = {}, moved = {};
  ASSERT_EQ(interpreter.run(x, y), Status::Ok);
  x = {1, -2, 3};
  if (allocations.exchange(0) == 0) GTEST_SKIP() << "the sanitizer has its own operator new";
  const Status status = interpreter.run(x, y);
  EXPECT_EQ(allocations.load(), 0);
  EXPECT_EQ(status, Status::Ok);
  EXPECT_EQ(y, (Three{-1, 2, -3}));
  ASSERT_EQ(interpreter.run(y, moved), Status::Ok);
  EXPECT_EQ(moved, x);
}

TEST(Delegate, CallsTheDebugCallbackAndCatchesWhatItThrows) {
  armnn::OptimizerOptionsOpaque optimizer;
  optimizer.SetDebugEnabled(true);
  std::vector<float> firsts;
  const armnn::DebugCallbackFunction callback = [&](armnn::LayerGuid, unsigned, armnn::ITensorHandle* tensor) {
    if (firsts.size() == 2) throw 0;
    firsts.push_back(*static_cast<const float*>(tensor->Map()));
  };
  Negation interpreter({armnn::Compute::CpuRef, optimizer, armnn::EmptyOptional(), callback});
  Three x = {7}, y = {};
  EXPECT_EQ(interpreter.run(x, y), Status::Ok);
  EXPECT_EQ(firsts, (std::vector<float>{7, -7}));
  EXPECT_EQ(interpreter.run(x, y), Status::Error);
}

TEST(Delegate, TakesOptionsAsKeysOrAsObjects) {
  const char* keys[] = {"gpu-tuning-level", "backends", "logging-severity"};
  const char* values[] = {"2", "GpuAcc,CpuAcc", "error"};
  DelegateOptions options(keys, values, 3, nullptr);
  EXPECT_EQ(options.GetBackends(), (std::vector<armnn::BackendId>{"GpuAcc", "CpuAcc"}));
  EXPECT_EQ(options.GetLoggingSeverity(), armnn::LogSeverity::Error);
  EXPECT_EQ(options.GetBackendOptions().at(0).GetOption(0).GetValue().AsUnsignedInt(), 2U);
  EXPECT_THROW(DelegateOptions(values, keys, 1, nullptr), armnn::InvalidArgumentException);
  const std::vector<armnn::BackendId> unknown = {"EthosNAcc"};
  EXPECT_THROW(armnnDelegate::TfLiteArmnnDelegateCreate(unknown), armnn::InvalidArgumentException);
}

}  // namespace
}  // namespace ulna::litert
