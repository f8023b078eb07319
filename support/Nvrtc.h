//===- Nvrtc.h - Compiles CUDA text, with no GPU needed -------------------===//

#ifndef FTC_SUPPORT_NVRTC_H
#define FTC_SUPPORT_NVRTC_H

#include "support/SharedLibrary.h"

#include <span>
#include <string>
#include <vector>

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

  // Both keep their results in `$XDG_CACHE_HOME/ftc/nvrtc`.

  /// For generated text, in which an error is a bug in ftc.
  Result compile(const std::string &source, int arch) const;
  /// For the text of a user's `file`, whose errors are refused. The code
  /// records its lines, for NVIDIA's sanitizer and profiler.
  Result compileFile(const std::string &source, const std::string &file,
                     int arch) const;

private:
  /// The cubin is empty after an error, which the log then holds.
  Result compileOrRecall(const std::string &source, const std::string &file,
                         int arch, bool recordsLines) const;
  Result run(const std::string &source, const std::string &file,
             std::vector<std::string> options) const;

  SharedLibrary library;
  std::string headers;
};

} // namespace ftc::cuda

#endif // FTC_SUPPORT_NVRTC_H
