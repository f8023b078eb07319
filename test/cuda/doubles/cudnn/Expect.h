//===- Expect.h - Faulting on a misuse of cuDNN ---------------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_CUDNN_EXPECT_H
#define FTC_TEST_CUDA_DOUBLES_CUDNN_EXPECT_H

#include "test/cuda/doubles/Gpu.h"

#include <fmt/format.h>

namespace doubles {

template <typename... Args>
void expect(bool holds, fmt::format_string<Args...> format, Args &&...args) {
  if (!holds)
    fault("cuDNN: %s",
          fmt::format(format, std::forward<Args>(args)...).c_str());
}

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_CUDNN_EXPECT_H
