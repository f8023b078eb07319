//===- Convolution.cpp - A graph that is one convolution ------------------===//

#include "test/cuda/doubles/cudnn/Convolution.h"

#include "support/DType.h"
#include "test/cuda/doubles/cudnn/Expect.h"

using namespace doubles;
using ftc::DType;

namespace {
struct Direction {
  cudnnBackendDescriptorType_t type;
  std::array<Descriptor::Name, 3> tensors;
  Descriptor::Name options, alpha, beta;
};

/// A tensor's memory, as floats.
struct HostTensor {
  HostTensor(const TensorInfo &info, uint64_t address)
      : info(info), type(info.type == CUDNN_DATA_BFLOAT16 ? DType::BF16
                         : info.type == CUDNN_DATA_HALF   ? DType::F16
                                                          : DType::F32),
        values(locate(info.dims[0] - 1, info.dims[1] - 1, info.dims[2] - 1,
                      info.dims[3] - 1) +
               1),
        memory(reach(address, values.size() * getByteWidth(type),
                     "a tensor of cuDNN")) {
    expect(address % info.alignment == 0, "a tensor is less aligned than said");
    convertFloats(type, memory, DType::F32, values.data(), values.size());
  }

  int64_t locate(int64_t a, int64_t b, int64_t c, int64_t d) const {
    return a * info.strides[0] + b * info.strides[1] + c * info.strides[2] +
           d * info.strides[3];
  }

  const TensorInfo &info;
  DType type;
  std::vector<float> values;
  char *memory;
};
} // namespace

#define DIRECTION(type, name, x, w, y)                                         \
  {CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR,                    \
   {CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##x,                             \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##w,                             \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_##y},                            \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_CONV_DESC,                        \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_ALPHA,                            \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_BETA}
/// By the tensor that is written.
constexpr Direction directions[] = {
    DIRECTION(BACKWARD_DATA, BWD_DATA, DX, W, DY),
    DIRECTION(BACKWARD_FILTER, BWD_FILTER, X, DW, DY),
    DIRECTION(FORWARD, FORWARD, X, W, Y)};

std::optional<Convolution> Convolution::decode(const Descriptor &graph,
                                               int arch) {
  const Descriptor &operation = *graph.findPart(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const auto *direction =
      std::ranges::find(directions, operation.type, &Direction::type);
  if (direction == std::end(directions))
    return std::nullopt;

  Convolution decoded;
  decoded.result = direction - directions;
  for (size_t part = 0; part < 3; ++part) {
    const Descriptor &tensor = *operation.findPart(direction->tensors[part]);
    TensorInfo info = TensorInfo::decode(tensor);
    expect(info.dims.size() == 4, "a tensor's dimensions are not N, C, H, W");
    expect(info.type != CUDNN_DATA_BFLOAT16 || arch >= 80,
           "bf16 convolution needs sm_80");
    decoded.ids[part] = tensor.get<TensorId>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
    decoded.tensors[decoded.ids[part]] = info;
  }
  const Descriptor &options = *operation.findPart(direction->options);
  expect(options.get<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) ==
             CUDNN_DATA_FLOAT,
         "a convolution must sum in f32");
  decoded.alpha = operation.get<float>(direction->alpha);
  decoded.beta = operation.get<float>(direction->beta);
  decoded.flips = options.get<cudnnConvolutionMode_t>(
                      CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION;
  decoded.stride =
      options.getList<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  decoded.padding =
      options.getList<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  decoded.dilation = options.getList<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  return decoded;
}

void Convolution::run(const Bindings &bindings) const {
  std::vector<HostTensor> parts;
  parts.reserve(ids.size());
  for (TensorId id : ids)
    parts.emplace_back(tensors.at(id), bindings.addresses.at(id));
  const HostTensor &x = parts[0], &w = parts[1], &y = parts[2];
  const std::vector<int64_t> &filter = w.info.dims, &output = y.info.dims;
  int64_t perGroup = filter[0] / (x.info.dims[1] / filter[1]);
  std::vector<double> sums(parts[result].values.size());
  size_t lhs = (result + 1) % 3, rhs = (result + 2) % 3;

  auto addTap = [&](int64_t n, int64_t p, int64_t q, int64_t r, int64_t s) {
    int64_t row = p * stride[0] - padding[0] +
                  (flips ? filter[2] - 1 - r : r) * dilation[0];
    int64_t column = q * stride[1] - padding[1] +
                     (flips ? filter[3] - 1 - s : s) * dilation[1];
    if (row < 0 || row >= x.info.dims[2] || column < 0 ||
        column >= x.info.dims[3])
      return;
    for (int64_t k = 0; k < filter[0]; ++k)
      for (int64_t c = 0; c < filter[1]; ++c) {
        std::array at = {x.locate(n, k / perGroup * filter[1] + c, row, column),
                         w.locate(k, c, r, s), y.locate(n, k, p, q)};
        sums[at[result]] +=
            parts[lhs].values[at[lhs]] * parts[rhs].values[at[rhs]];
      }
  };
  for (int64_t n = 0; n < output[0]; ++n)
    for (int64_t pixel = 0; pixel < output[2] * output[3]; ++pixel)
      for (int64_t tap = 0; tap < filter[2] * filter[3]; ++tap)
        addTap(n, pixel / output[3], pixel % output[3], tap / filter[3],
               tap % filter[3]);

  HostTensor &target = parts[result];
  // With a beta of 0 the old values are not read, so they may be NaN.
  for (size_t i = 0; i < sums.size(); ++i)
    sums[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * target.values[i]);
  convertFloats(DType::F64, sums.data(), target.type, target.memory,
                sums.size());
}
