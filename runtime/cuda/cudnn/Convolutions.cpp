//===- Convolutions.cpp - cuDNN in place of the convolution twins ---------===//

#include "runtime/cuda/cudnn/Convolutions.h"

using namespace ftc;
using namespace ftc::cuda;

const cudnn::ConvolutionPlan *
CudnnConvolutions::findPlan(const ConvolutionShape &shape, int64_t examples) {
  auto [entry, isNew] = plans.try_emplace({shape, examples});
  std::optional<cudnn::ConvolutionPlan> &plan = entry->second;
  bool isUnusable = !handle && !lastRefusal.empty();
  if (isNew && !isUnusable) {
    try {
      if (!handle)
        handle = cudnn::createHandle(stream, cudnn::Use::Convolutions);
      plan.emplace(handle.get(), shape, examples, deterministic,
                   workspaceBytes);
    } catch (const std::exception &error) {
      lastRefusal = error.what();
    }
  }
  return plan ? &*plan : nullptr;
}
