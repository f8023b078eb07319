//===- Interpreter.h - Running an operation graph on the host -------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_CUDNN_INTERPRETER_H
#define FTC_TEST_CUDA_DOUBLES_CUDNN_INTERPRETER_H

#include "test/cuda/doubles/cudnn/Operations.h"

namespace doubles {

/// A variant pack. Scalars passed by value are read when the work is enqueued.
struct Bindings {
  std::map<TensorId, uint64_t> addresses;
  std::map<TensorId, float> scalars;
  /// Planted faults: values that are loaded, and then multiplied by zero.
  bool readsTail = false;
  float stray = 0;
};

/// Reads and writes only the rows that the sequences' lengths cover, unless a
/// fault is planted.
void interpret(const OperationGraph &graph, const Bindings &bindings);

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_CUDNN_INTERPRETER_H
