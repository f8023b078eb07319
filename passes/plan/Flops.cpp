//===- Flops.cpp - The arithmetic of an op --------------------------------===//

#include "passes/plan/Flops.h"

#include "dialects/exec/ExecOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

static double getBoundOf(Attribute extent) {
  auto live = dyn_cast<LiveAttr>(extent);
  return double(live ? live.getLimit() * live.getScale()
                     : cast<IntegerAttr>(extent).getInt());
}

/// `parts` is indexed by `Part`.
static double countConvolutionFlops(ArrayRef<Type> parts) {
  ArrayRef<Axis> filter = cast<NamedTensorType>(parts[1]).getAxes();
  return 2 * double(cast<NamedTensorType>(parts[2]).getNumElements()) *
         double(volume(filter.drop_front()));
}

/// One product of each query with the keys that it sees.
template <typename OpT>
static double countScoreFlops(OpT op, int64_t length) {
  auto window = int64_t(op.getWindow());
  auto most = double(window > 0 ? std::min(window, length) : length);
  double meanKeys = most - most * (most - 1) / (2 * double(length));
  return 2 * double(typeOf(op.getQuery()).getNumElements()) * meanKeys;
}

double ftc::countFlops(Operation *op, int64_t length) {
  return TypeSwitch<Operation *, double>(op)
      .Case([](DotOp dot) {
        return 2 * double(dot.getType().getNumElements()) *
               double(volume(reducedAxes(dot)));
      })
      .Case([](GemmOp gemm) {
        return 2 * getBoundOf(gemm.getM()) * getBoundOf(gemm.getN()) *
               getBoundOf(gemm.getK()) *
               (gemm.getBatch() && !gemm.getGroupEnds()
                    ? getBoundOf(gemm.getBatchAttr())
                    : 1);
      })
      .Case([](ConvolutionOp convolution) {
        return countConvolutionFlops(llvm::map_to_vector(
            convolution.getParts(), [](Value x) { return x.getType(); }));
      })
      .Case([](ConvolveOp convolve) {
        return countConvolutionFlops(
            llvm::to_vector(convolve.getTypes().getAsValueRange<TypeAttr>()));
      })
      .Case([&](AttentionOp attention) {
        return 2 * countScoreFlops(attention, length);
      })
      // The scores again, and the gradients of weights, values, keys, queries.
      .Case([&](AttentionGradOp gradient) {
        return 5 * countScoreFlops(gradient, length);
      })
      .Default([](Operation *) { return 0.0; });
}
