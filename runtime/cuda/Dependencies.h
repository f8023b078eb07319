//===- Dependencies.h - Which launches may run at the same time -----------===//
//
// A small launch leaves most of a GPU idle, and so does the last wave of a
// large one. In a graph, launches that share no memory fill those gaps.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_RUNTIME_CUDA_DEPENDENCIES_H
#define FTC_RUNTIME_CUDA_DEPENDENCIES_H

#include "runtime/device/Plan.h"

#include <span>

namespace ftc::cuda {

/// Launches that are this far apart, or further, never overlap.
constexpr size_t overlapWindow = 8;

/// For each launch, the earlier ones that it must wait for, less those that
/// the others already wait for. A product at `index` works in the part
/// `index % workspaceParts` of the workspace, and a convolution in all of it.
std::vector<std::vector<size_t>>
findDependencies(const Plan &plan, std::span<const Launch> launches,
                 size_t workspaceParts);

} // namespace ftc::cuda

#endif // FTC_RUNTIME_CUDA_DEPENDENCIES_H
