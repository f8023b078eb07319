//===- Features.h - The instructions that this CPU has --------------------===//

#ifndef FTC_RUNTIME_CORE_DEVICE_FEATURES_H
#define FTC_RUNTIME_CORE_DEVICE_FEATURES_H

#include <string>
#include <vector>

namespace ftc {

/// Those of `features`, by LLVM's names, that this CPU or its operating system
/// lacks, or that the comma-separated `FTC_HIDE_CPU_FEATURES` lists.
std::vector<std::string>
findMissingFeatures(const std::vector<std::string> &features);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_DEVICE_FEATURES_H
