//===- Devices.h - GPUs described for cuDNN's planner ---------------------===//

#ifndef FTC_TEST_CUDA_DOUBLES_CUDNN_DEVICES_H
#define FTC_TEST_CUDA_DOUBLES_CUDNN_DEVICES_H

#include <string>

namespace doubles {

/// The JSON of a device-properties descriptor, for a well-known card of `arch`.
/// It comes from data sheets, so plans built from it are for tests only.
std::string describeForCudnn(int arch);

} // namespace doubles

#endif // FTC_TEST_CUDA_DOUBLES_CUDNN_DEVICES_H
