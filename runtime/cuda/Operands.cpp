//===- Operands.cpp - The parts of the arena that a launch touches --------===//

#include "runtime/cuda/Operands.h"

using namespace ftc;
using namespace ftc::cuda;

static Operand getMatrix(size_t &offset, DType type, int64_t height,
                         int64_t width, int64_t stride, bool isTransposed) {
  if (isTransposed)
    std::swap(height, width);
  int64_t elements = height && width ? (height - 1) * stride + width : 0;
  return {&offset, elements * getByteWidth(type)};
}

Operands cuda::findOperands(const Plan &plan, Launch &any,
                            const Counts &padded) {
  Operands operands{};
  if (auto *call = std::get_if<KernelLaunch>(&any)) {
    operands.kernel = call->kernel;
    // The last chunk of a tensor may be shorter than its kernel allows.
    const KernelInfo &kernel = plan.kernels[call->kernel];
    for (size_t i = 0; i < kernel.bufferBytes.size(); ++i)
      operands.tensors.push_back(
          {&call->buffers.at(i),
           std::min(kernel.bufferBytes[i], plan.arenaBytes - call->buffers[i]),
           i >= kernel.inputs});
  } else if (auto *p = std::get_if<ProductLaunch>(&any)) {
    int64_t m = p->m.resolve(padded), n = p->n.resolve(padded),
            k = p->k.resolve(padded);
    operands = {p->twin,
                {getMatrix(p->a, p->input, m, k, p->lda, p->transposeA),
                 getMatrix(p->b, p->input, k, n, p->ldb, p->transposeB),
                 getMatrix(p->c, p->output, m, n, p->ldc, false)}};
    operands.tensors.back().isWritten = true;
  } else if (auto *convolution = std::get_if<ConvolutionLaunch>(&any)) {
    using enum ConvolutionShape::Part;
    const ConvolutionShape &shape = convolution->shape;
    int64_t examples = convolution->examples.resolve(padded);
    operands.kernel = convolution->twin;
    for (auto part : {Input, Filter, Output})
      operands.tensors.push_back(
          {&convolution->buffers[part],
           shape.countElements(part, examples) * getByteWidth(shape.dtype),
           part == shape.computes});
  }
  return operands;
}
