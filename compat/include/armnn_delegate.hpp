// A delegate for LiteRT and TensorFlow Lite. It may be included before or after their headers.
#pragma once

#include <DelegateOptions.hpp>

struct TfLiteDelegate;

namespace armnnDelegate {

DelegateOptions TfLiteArmnnDelegateOptionsDefault();

/// Any number of interpreters may use the result, and it must outlive them. Throws armnn::InvalidArgumentException if
/// none of the backends is available.
TfLiteDelegate* TfLiteArmnnDelegateCreate(DelegateOptions options);

void TfLiteArmnnDelegateDelete(TfLiteDelegate* delegate);

}  // namespace armnnDelegate
