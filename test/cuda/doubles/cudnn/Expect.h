//===- Expect.h - Faulting on a misuse of cuDNN ---------------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_CUDNN_EXPECT_H
#define FTC_TEST_CUDA_DOUBLES_CUDNN_EXPECT_H

#include "test/cuda/doubles/Gpu.h"

#include <format>

namespace doubles {

template <typename... Args>
void expect(bool holds, std::format_string<Args...> format, Args &&...args) {
  if (!holds)
    fault("cuDNN: %s",
          std::vformat(format.get(), std::make_format_args(args...)).c_str());
}

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_CUDNN_EXPECT_H
