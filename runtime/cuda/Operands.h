//===- Operands.h - The parts of the arena that a launch touches ----------===//

#ifndef FTC_RUNTIME_CUDA_OPERANDS_H
#define FTC_RUNTIME_CUDA_OPERANDS_H

#include "runtime/device/Plan.h"

namespace ftc::cuda {

struct Operand {
  /// The launch's own field.
  size_t *offset;
  size_t bytes;
  bool isWritten = false;
};

struct Operands {
  /// The generated kernel that does the work, or would.
  size_t kernel;
  std::vector<Operand> tensors;
};

/// No tensors, for a copy or a collective.
Operands findOperands(const Plan &plan, Launch &any, const Counts &padded);

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CUDA_OPERANDS_H
