// For applications' own use. Nothing in these headers is marked as deprecated, since nothing will be taken away.
#pragma once

#define ARMNN_NO_DEPRECATE_WARN_BEGIN \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define ARMNN_NO_DEPRECATE_WARN_END _Pragma("GCC diagnostic pop")
#define ARMNN_SUPRESS_DEPRECATE_WARNING(statement) \
  ARMNN_NO_DEPRECATE_WARN_BEGIN statement;         \
  ARMNN_NO_DEPRECATE_WARN_END

#define ARMNN_DEPRECATED [[deprecated]]
#define ARMNN_DEPRECATED_MSG(text) [[deprecated(text)]]
#define ARMNN_DEPRECATED_MSG_REMOVAL_DATE(text, release) [[deprecated(text)]]
#define ARMNN_DEPRECATED_ENUM [[deprecated]]
#define ARMNN_DEPRECATED_ENUM_MSG(text) [[deprecated(text)]]
