//===- SharedLibrary.cpp - A library that is loaded on first use ----------===//

#include "support/SharedLibrary.h"

#include "support/Error.h"

#include <dlfcn.h>
#include <link.h>

using namespace ftc;

SharedLibrary::SharedLibrary(const std::string &name)
    : handle(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)),
      problem(handle ? "" : dlerror()) {}

std::filesystem::path SharedLibrary::getPath() const {
  link_map *entry = nullptr;
  return handle && dlinfo(handle, RTLD_DI_LINKMAP, &entry) == 0 ? entry->l_name
                                                                : "";
}

void *SharedLibrary::findAddress(const char *symbol) const {
  return handle ? dlsym(handle, symbol) : nullptr;
}

void *SharedLibrary::getAddress(const char *symbol) const {
  if (void *address = findAddress(symbol))
    return address;
  refuse("{} has no function {}, so it is too old; update it",
         getPath().string(), symbol);
}
