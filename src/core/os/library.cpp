#include "core/os/library.hpp"

#include <dlfcn.h>

#include "core/error.hpp"

namespace ulna::os {

Library Library::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("{}", quote(dlerror()));
  return Library(handle);
}

Library Library::process() { return Library(RTLD_DEFAULT); }

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

}  // namespace ulna::os
