// What LiteRT and applications call. No exception passes into LiteRT.
#include <string>

#include "armnn_delegate.hpp"
#include "basics/text.hpp"
#include "kernel.hpp"
#include "selection.hpp"

struct TfLiteDelegate : ulna::litert::Delegate {
  std::shared_ptr<const ulna::delegate::Settings> settings;
};

namespace ulna::delegate {
namespace {

using litert::Context;
using litert::Status;

template <class Work>
Status guarded(Context* context, const Work& work) noexcept try {
  work();
  return Status::Ok;
} catch (const std::exception& error) {
  context->report_error(context, "TfLiteArmnnDelegate: %s", error.what());
  return Status::Error;
} catch (...) {
  context->report_error(context, "TfLiteArmnnDelegate: a callback of the application threw an exception");
  return Status::Error;
}

void* make_kernel(Context* context, const char* data, std::size_t) {
  const auto& partition = *reinterpret_cast<const litert::Partition*>(data);
  Kernel* kernel = nullptr;
  guarded(context, [&] {
    kernel = new Kernel(static_cast<TfLiteDelegate*>(partition.delegate)->settings, Piece(*context, partition));
  });
  return kernel;
}

template <void (Kernel::*kStep)(Context&)>
Status call_kernel(Context* context, litert::Node* node) {
  if (node->kernel == nullptr) return Status::Error;
  return guarded(context, [&] { (static_cast<Kernel*>(node->kernel)->*kStep)(*context); });
}

/// LiteRT calls it for each sub-graph.
Status take_nodes(Context* context, litert::Delegate* delegate) {
  return guarded(context, [&] {
    const Selection selection = select_nodes(*context);
    if (!selection.declined.empty()) {
      if (static_cast<TfLiteDelegate*>(delegate)->settings->given.TfLiteRuntimeFallbackDisabled())
        compat::fail<Error>("disable-tflite-runtime-fallback is set, but Ulna does not take ", selection.declined);
      ARMNN_LOG(warning) << "LiteRT keeps " << selection.declined;
    }
    const litert::Registration kernel{.init = make_kernel,
                                      .free = [](Context*, void* made) { delete static_cast<Kernel*>(made); },
                                      .prepare = call_kernel<&Kernel::prepare>,
                                      .invoke = call_kernel<&Kernel::invoke>,
                                      .custom_name = "TfLiteArmNnDelegate",
                                      .version = 1};
    check(context->replace_nodes(context, kernel, litert::make_ints(selection.taken).get(), delegate),
          "hand over its nodes");
  });
}

}  // namespace
}  // namespace ulna::delegate

namespace armnnDelegate {

DelegateOptions TfLiteArmnnDelegateOptionsDefault() { return {}; }

TfLiteDelegate* TfLiteArmnnDelegateCreate(DelegateOptions options) {
  // Without that flag LiteRT refuses a graph that has a dynamic tensor, or a custom operator that only Ulna knows.
  return new TfLiteDelegate{{.prepare = ulna::delegate::take_nodes, .flags = ulna::litert::kAllowsDynamicTensors},
                            std::make_shared<const ulna::delegate::Settings>(options)};
}

void TfLiteArmnnDelegateDelete(TfLiteDelegate* delegate) { delete delegate; }

}  // namespace armnnDelegate

extern "C" TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                                         size_t count, void (*report_error)(const char*)) try {
  return armnnDelegate::TfLiteArmnnDelegateCreate({keys, values, count, report_error});
} catch (const std::exception& error) {
  if (report_error != nullptr) {
    report_error(error.what());
  } else {
    ARMNN_LOG(error) << error.what();
  }
  return nullptr;
}

extern "C" void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  armnnDelegate::TfLiteArmnnDelegateDelete(delegate);
}
