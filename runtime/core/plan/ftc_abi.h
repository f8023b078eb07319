//===- ftc_abi.h - What a compiled recipe gives the runtime -------*- C -*-===//
//
// A trainer is the runtime plus one generated object, which defines
// `ftcProgram`. docs/abi.md describes the two JSON documents.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_CORE_PLAN_FTC_ABI_H
#define FTC_RUNTIME_CORE_PLAN_FTC_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FTC_ABI_VERSION 1

/// Does one of a kernel's work items. Items may run in any order and on any
/// thread, and the result is the same.
typedef void (*FtcKernel)(void *const *buffers, const int64_t *extents,
                          int64_t item);

/// A cubin, or PTX with its closing zero.
typedef struct FtcImage {
  const void *data;
  int64_t bytes;
} FtcImage;

typedef struct FtcProgram {
  int64_t abiVersion;
  /// JSON: the recipe's settings, and what the model expects of its files.
  const char *recipe;
  /// JSON: variables, kernels, and the launches of each function.
  const char *plan;
  /// For a CPU: one for each entry of the plan's `kernels`.
  const FtcKernel *kernels;
  /// For CUDA: one for each entry of the plan's `images`.
  const FtcImage *images;
} FtcProgram;

extern const FtcProgram ftcProgram;

#ifdef __cplusplus
}
#endif

#endif // FTC_RUNTIME_CORE_PLAN_FTC_ABI_H
