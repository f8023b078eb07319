//===- NvidiaLibrary.h - Finding NVRTC, cuBLASLt and cuDNN ----------------===//
//
// The places, in order: the loader's path, the toolkit that ftc was built with,
// $CUDA_HOME, and the wheels that come with PyTorch. If FTC_CUDA_PATH is set,
// its folders are the only places.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_SUPPORT_NVIDIALIBRARY_H
#define FTC_SUPPORT_NVIDIALIBRARY_H

#include "support/SharedLibrary.h"

#include <functional>
#include <optional>
#include <vector>

namespace ftc {

/// The first of `names`, such as `libnvrtc.so.13`, in the first place that has
/// one. The result is false if there is none.
SharedLibrary findNvidiaLibrary(const std::vector<std::string> &names);

/// The same, but refuses to go on without it. `title` is such as `NVRTC`.
SharedLibrary loadNvidiaLibrary(std::string_view title,
                                const std::vector<std::string> &names);

/// What to load for each library called `name`, in the order of the places. The
/// first may be the bare name, which the loader may or may not find.
std::vector<std::string> listNvidiaLibraries(const std::string &name);

/// Calls `ask` in a child process, since a library that has once been loaded
/// may never leave, and then stands in for every other of its name. Empty if
/// the child throws, crashes or hangs.
std::optional<size_t> askWithoutLoading(const std::function<size_t()> &ask);

/// Loads the files beside `library` that fit a glob pattern. NVRTC needs this
/// for `libnvrtc-builtins.so.*`, which it asks the loader for by name.
void loadNeighbours(const SharedLibrary &library, const std::string &pattern);

/// The folder of the `cuda_bf16.h` that came with `library`, or else of the one
/// in the first place that has it. Refuses to go on without it.
std::filesystem::path findCudaHeaders(const std::filesystem::path &library);

} // namespace ftc

#endif // FTC_SUPPORT_NVIDIALIBRARY_H
