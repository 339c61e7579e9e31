#include "opencl/mock/mock.hpp"

#define ULNA_EXPORT extern "C" __attribute__((visibility("default")))

ULNA_EXPORT ulna::test::Mock ulna_mock;
ulna::test::Mock ulna_mock;

// As an indirect function, each can be defined without spelling out its parameters.
#define ULNA_FORWARD(name)                                                                       \
  extern "C" decltype(&name) resolve_##name() {                                                  \
    return [](auto... arguments) {                                                               \
      return ulna_mock.name ? ulna_mock.name(arguments...) : ulna_mock.real->name(arguments...); \
    };                                                                                           \
  }                                                                                              \
  ULNA_EXPORT decltype(name) name __attribute__((ifunc("resolve_" #name)));
ULNA_OPENCL_FUNCTIONS(ULNA_FORWARD)
