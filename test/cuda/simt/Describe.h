//===- Describe.h - A kernel's table entry, deduced from its type ---------===//

#ifndef FTC_TEST_CUDA_SIMT_DESCRIBE_H
#define FTC_TEST_CUDA_SIMT_DESCRIBE_H

#include "test/cuda/simt/Kernel.h"

#include <type_traits>
#include <utility>

/// From Shared.ld.
extern "C" char ftcSimtSharedBegin[], ftcSimtSharedEnd[];

namespace simt {

template <typename T>
constexpr Parameter describeParameter() {
  if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_pointer_t<T>;
    return {Parameter::Pointer, sizeof(T), sizeof(Element),
            !std::is_const_v<Element>};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {std::is_integral_v<T> ? Parameter::Integer : Parameter::Float,
            sizeof(T), 0, false};
  } else {
    static_assert(offsetof(T, total) == 0 && sizeof(T) == 16,
                  "a kernel takes pointers, numbers and Counts");
    return {Parameter::Count, sizeof(T), sizeof(int), false};
  }
}

template <typename Indices, typename... Ts>
struct Caller;

template <size_t... Is, typename... Ts>
struct Caller<std::index_sequence<Is...>, Ts...> {
  static constexpr Parameter parameters[] = {describeParameter<Ts>()..., {}};

  __attribute__((no_sanitize("address", "undefined"))) static void
  call(void (*function)(), void **arguments) {
    reinterpret_cast<void (*)(Ts...)>(function)(
        *static_cast<Ts *>(arguments[Is])...);
  }
};

template <typename... Ts>
constexpr Signature describe(void (*)(Ts...)) {
  using Unpacker = Caller<std::index_sequence_for<Ts...>, Ts...>;
  return {Unpacker::parameters, sizeof...(Ts), Unpacker::call};
}

template <long... Counts>
constexpr long elementCounts[] = {Counts..., 0};

} // namespace simt

#define SIMT_KERNEL(name, launchBound, ...)                                    \
  simt::Kernel {                                                               \
    #name, reinterpret_cast<void (*)()>(name), simt::describe(name),           \
        launchBound, simt::elementCounts<__VA_ARGS__>                          \
  }

#define SIMT_MODULE(...)                                                       \
  static const simt::Kernel simtKernels[] = {__VA_ARGS__};                     \
  extern "C"                                                                   \
      [[gnu::visibility("default")]] const simt::Module ftcSimtModule = {      \
          simtKernels, std::extent_v<decltype(simtKernels)>,                   \
          ftcSimtSharedBegin, ftcSimtSharedEnd};

#endif // FTC_TEST_CUDA_SIMT_DESCRIBE_H
