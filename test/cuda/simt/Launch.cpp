//===- Launch.cpp - Kernel libraries, and red zones around buffers --------===//
//
// A trainer's tensors lie side by side in one arena, where no tool can tell an
// overrun from an access to the neighbour. So a launch moves each of its
// buffers to an island of its own. Buffers that overlap share one.
//
//===----------------------------------------------------------------------===//

#include "test/cuda/simt/Launch.h"

#include "test/cuda/simt/RedZone.h"

#include <cstdint>
#include <cstring>
#include <dlfcn.h>
#include <span>

using namespace simt;

const Module &simt::loadModule(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  void *module = library ? dlsym(library, "ftcSimtModule") : nullptr;
  if (!module)
    fault("%s", dlerror());
  return *static_cast<const Module *>(module);
}

const Kernel *simt::findKernel(const Module &module, std::string_view name) {
  for (const Kernel &kernel : std::span(module.kernels, module.count))
    if (kernel.name == name)
      return &kernel;
  return nullptr;
}

unsigned simt::getSharedLimit(int arch) {
  switch (arch) {
  case 70:
    return 96 << 10;
  case 75:
    return 64 << 10;
  case 80:
  case 87:
    return 163 << 10;
  case 90:
  case 100:
    return 227 << 10;
  default:
    return 99 << 10;
  }
}

namespace {
struct Island {
  char *home;
  size_t bytes;
  size_t parameter;
  bool writable;
  char *copy;

  RedZone before() const { return {copy - RedZone::bytes}; }
  RedZone after() const { return {copy + bytes}; }
};
} // namespace

/// Sorted by address.
static std::vector<Island> findIslands(const Signature &signature,
                                       std::span<const Argument> arguments) {
  std::vector<Island> buffers, islands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter &parameter = signature.parameters[i];
    if (parameter.elementBytes && arguments[i].pointer)
      buffers.push_back(
          {arguments[i].pointer, arguments[i].reach, i, parameter.writable});
  }
  std::ranges::sort(buffers, {}, &Island::home);
  for (const Island &buffer : buffers) {
    Island *last = islands.empty() ? nullptr : &islands.back();
    if (!last || buffer.home >= last->home + std::max<size_t>(last->bytes, 1)) {
      islands.push_back(buffer);
      continue;
    }
    size_t end = buffer.home - last->home + buffer.bytes;
    last->bytes = std::max(last->bytes, end);
    last->writable |= buffer.writable;
  }
  return islands;
}

/// Each copy is aligned as its home is, up to 256 bytes.
static void settle(std::span<Island> islands) {
  constexpr size_t alignment = 256;
  static std::vector<char> sea;
  size_t bytes = 0;
  for (const Island &island : islands)
    bytes += island.bytes + 2 * RedZone::bytes + alignment;
  sea.resize(std::max(sea.size(), bytes));

  char *next = sea.data();
  for (Island &island : islands) {
    next += RedZone::bytes;
    island.copy = next + (uintptr_t(island.home) - uintptr_t(next)) % alignment;
    next = island.copy + island.bytes + RedZone::bytes;
    std::memcpy(island.copy, island.home, island.bytes);
    island.before().lay();
    island.after().lay();
  }
}

void simt::runGuarded(const Launch &launch, std::vector<Argument> arguments) {
  const Signature &signature = launch.kernel->signature;
  std::vector<Island> islands = findIslands(signature, arguments);
  settle(islands);
  for (size_t i = 0; i < arguments.size(); ++i) {
    char *&pointer = arguments[i].pointer;
    if (!signature.parameters[i].elementBytes || !pointer)
      continue;
    Island &island =
        std::ranges::upper_bound(islands, pointer, {}, &Island::home)[-1];
    pointer = island.copy + (pointer - island.home);
  }

  runGrid(launch, arguments);

  for (const Island &island : islands) {
    if (!island.before().lift() || !island.after().lift())
      fault("%s: overrun of parameter %zu, which has %zu bytes",
            launch.kernel->name, island.parameter, island.bytes);
    if (island.writable)
      std::memcpy(island.home, island.copy, island.bytes);
  }
}
