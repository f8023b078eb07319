//===- Error.h - Mistakes in what a user gave us --------------------------===//

#ifndef FTC_SUPPORT_ERROR_H
#define FTC_SUPPORT_ERROR_H

#include <format>
#include <stdexcept>

namespace ftc {

/// Bad input, which ends a program with status 2. The message names the file,
/// the place and the cure. Any other exception is a failure, and status 1.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void refuse(std::format_string<Args...> format, Args &&...args) {
  throw InputError(std::vformat(format.get(), std::make_format_args(args...)));
}

/// For what is not the input's fault, such as a full disk.
template <typename... Args>
[[noreturn]] void fail(std::format_string<Args...> format, Args &&...args) {
  throw std::runtime_error(
      std::vformat(format.get(), std::make_format_args(args...)));
}

} // namespace ftc

#endif // FTC_SUPPORT_ERROR_H
