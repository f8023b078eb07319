//===- HostConvolution.h - A convolution by its definition ----------------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_HOSTCONVOLUTION_H
#define FTC_RUNTIME_TRAINER_SELFTEST_HOSTCONVOLUTION_H

#include "runtime/core/plan/ConvolutionShape.h"

#include <functional>

namespace ftc {

using ReadPart = std::function<float(ConvolutionShape::Part, int64_t index)>;

/// The element `index` of the part that `shape` computes, summed in f64.
double convolveOnHost(const ConvolutionShape &shape, int64_t examples,
                      int64_t index, const ReadPart &read);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SELFTEST_HOSTCONVOLUTION_H
