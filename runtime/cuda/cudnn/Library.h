//===- Library.h - cuDNN, loaded at run time ------------------------------===//

#ifndef FTC_RUNTIME_CUDA_CUDNN_LIBRARY_H
#define FTC_RUNTIME_CUDA_CUDNN_LIBRARY_H

#include "support/SharedLibrary.h"

#include <cuda.h>
#include <memory>

struct cudnnContext;

namespace ftc::cuda::cudnn {

using Handle = std::shared_ptr<cudnnContext>;

/// Empty if it is missing.
const SharedLibrary &getLibrary();

/// A handle that works on `stream`, in the current context. Throws a few words
/// if cuDNN is missing, or too old to trust with packed attention.
Handle createHandle(CUstream stream);

} // namespace ftc::cuda::cudnn

#endif // FTC_RUNTIME_CUDA_CUDNN_LIBRARY_H
