//===- Error.h - Mistakes in what a user gave us --------------------------===//

#ifndef FTC_SUPPORT_ERROR_H
#define FTC_SUPPORT_ERROR_H

#include <fmt/format.h>
#include <stdexcept>

namespace ftc {

/// Bad input, which ends a program with status 2. The message names the file,
/// the place and the cure. Any other exception is a failure, and status 1.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// For what is not the input's fault, such as a full disk.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace ftc

#endif // FTC_SUPPORT_ERROR_H
