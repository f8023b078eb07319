//===- SharedLibrary.h - A library that is loaded on first use ------------===//

#ifndef FTC_SUPPORT_SHAREDLIBRARY_H
#define FTC_SUPPORT_SHAREDLIBRARY_H

#include <filesystem>
#include <string>

namespace ftc {

/// Stays loaded until the process ends.
class SharedLibrary {
public:
  SharedLibrary() = default;
  /// `name` is a path, or a file name for the loader to look up.
  explicit SharedLibrary(const std::string &name);

  explicit operator bool() const { return handle; }

  /// The loader's words, if the library didn't load.
  const std::string &getProblem() const { return problem; }

  /// The file that was loaded.
  std::filesystem::path getPath() const;

  /// What `dlopen` returned, for code that looks up symbols itself.
  void *getHandle() const { return handle; }

  /// Null if the library or the symbol is missing.
  template <typename Function>
  Function *find(const char *symbol) const {
    return reinterpret_cast<Function *>(findAddress(symbol));
  }

  /// Refuses a library that lacks the symbol.
  template <typename Function>
  Function *get(const char *symbol) const {
    return reinterpret_cast<Function *>(getAddress(symbol));
  }

private:
  void *findAddress(const char *symbol) const;
  void *getAddress(const char *symbol) const;

  void *handle = nullptr;
  std::string problem;
};

} // namespace ftc

#endif // FTC_SUPPORT_SHAREDLIBRARY_H
