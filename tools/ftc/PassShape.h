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

/// `deviceBytes` is empty if this machine lacks the device.
MemoryLimit getMemoryLimit(const Settings &settings,
                           std::optional<int64_t> deviceBytes);

/// The choices of tokens per pass and recomputation that the recipe leaves
/// open, from the fastest to the smallest. `document` is the recipe document,
/// and `base` has the tokens that keep the device busy.
std::vector<PipelineOptions> listPassShapes(const Settings &settings,
                                            const Json &document,
                                            const PipelineOptions &base);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PASSSHAPE_H
