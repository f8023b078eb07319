//===- PassShape.h - How much of a step one pass takes on -----------------===//

#ifndef FTC_TOOLS_FTC_PASSSHAPE_H
#define FTC_TOOLS_FTC_PASSSHAPE_H

#include "passes/Pipeline.h"
#include "support/settings/Settings.h"

namespace ftc {

struct MemoryLimit {
  int64_t bytes;
  /// Otherwise it is this machine's memory, and the trainer may run elsewhere.
  bool isFromRecipe;
};

MemoryLimit getMemoryLimit(const Settings &settings);

/// What a trainer needs beside its arena: libraries, tokenizer, tokens,
/// buffers.
constexpr int64_t runtimeAllowance = int64_t(192) << 20;

/// The choices of tokens per pass and recomputation that the recipe leaves
/// open, from the fastest to the smallest. `document` is the recipe document.
std::vector<PipelineOptions> listPassShapes(const Settings &settings,
                                            const Json &document,
                                            const PipelineOptions &base);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PASSSHAPE_H
