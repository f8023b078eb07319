//===- Nvrtc.h - Compiles CUDA text, with no GPU needed -------------------===//

#ifndef FTC_PASSES_CUDA_NVRTC_H
#define FTC_PASSES_CUDA_NVRTC_H

#include "support/SharedLibrary.h"

#include <span>
#include <string>

namespace ftc::cuda {

class Nvrtc {
public:
  /// Loads an NVRTC that knows all of `arches` (86 for sm_86), or refuses. One
  /// no newer than `driverVersion` comes first, if that isn't 0.
  Nvrtc(std::span<const int> arches, int driverVersion);

  /// 13000 for 13.0.
  int getVersion() const;

  struct Result {
    std::string cubin, ptx;
    /// Each kernel's registers and spills.
    std::string log;
  };
  Result compile(const std::string &source, int arch) const;

private:
  SharedLibrary library;
  std::string headers;
};

} // namespace ftc::cuda

#endif // FTC_PASSES_CUDA_NVRTC_H
