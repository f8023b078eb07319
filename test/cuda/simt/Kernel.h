//===- Kernel.h - CUDA kernels that were built for the host ---------------===//

#ifndef FTC_TEST_CUDA_SIMT_KERNEL_H
#define FTC_TEST_CUDA_SIMT_KERNEL_H

#include <cstddef>

namespace simt {

struct Parameter {
  enum Kind { Integer, Float, Pointer, Count } kind;
  unsigned bytes;
  /// For a pointer, the size of what it points to.
  unsigned elementBytes;
  bool writable;
};

struct Signature {
  const Parameter *parameters;
  unsigned count;
  void (*call)(void (*function)(), void **arguments);
};

struct Kernel {
  const char *name;
  void (*function)();
  Signature signature;
  unsigned launchBound;
  /// For each parameter, the elements that the text says it points to, or -1.
  const long *elements;
};

/// What a kernel library exports, as `ftcSimtModule`.
struct Module {
  const Kernel *kernels;
  unsigned count;
  /// The `__shared__` variables of all its kernels.
  char *sharedBegin, *sharedEnd;
};

/// Four of these make a NaN in each float type, and -1 in an integer.
constexpr unsigned char poisonByte = 0xff;

/// The exit status of a process in which a check failed.
constexpr int faultStatus = 70;

/// Prints the message, with the running kernel and thread, and exits.
[[noreturn, gnu::format(printf, 1, 2)]] void fault(const char *format, ...);

} // namespace simt

#endif // FTC_TEST_CUDA_SIMT_KERNEL_H
