//===- EmitPointwise.cpp - The arithmetic of each primitive ---------------===//
//
// No multiplication is contracted into an FMA here. So a value has the same
// bits in every kernel that recomputes it, which the gradient of max relies on.
//
//===----------------------------------------------------------------------===//

#include "passes/emit/codegen/KernelFrame.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace ftc::model;

namespace ftc::codegen {

Expr exp(Expr x) { return x.getCode().apply<math::ExpOp>(x); }
Expr log(Expr x) { return x.getCode().apply<math::LogOp>(x); }

static Expr reinterpret(Expr vector, Type elementType) {
  Code &code = vector.getCode();
  auto type = VectorType::get(code.getLanes(), elementType);
  return code.wrap(arith::BitcastOp::create(code, type, vector.get()));
}

Expr emitSmallPowerOfTwo(Expr x) {
  Type type = x.getElementType();
  if (!type.isF32())
    return exp(x * std::numbers::ln2);
  // Adding this rounds to an integer, and leaves its power's exponent field in
  // the lowest bits.
  constexpr double rounder = 0x1.8p23 + 127;
  // The minimax polynomial on [-1/2, 1/2], from its highest term.
  constexpr std::array terms = {0.00132647272, 0.00967151281, 0.0555073374,
                                0.240222421,   0.693146978,   1.0};
  x = select(x < -127, x.like(-127), x);
  Expr rounded = x + rounder, fraction = x - (rounded - rounder);
  Expr power = x.like(terms.front());
  for (double term : llvm::drop_begin(terms))
    power = fma(power, fraction, x.like(term));
  Expr exponent = reinterpret(rounded, x.getCode().getI32Type()) * (1 << 23);
  return power * reinterpret(exponent, type);
}

// MurmurHash3's finalizer, in which each input bit reaches every output bit.
Expr emitHash(Expr seed, Expr x) {
  Expr bits = seed ^ ((x + 1) * int32_t(0x9E3779B9));
  bits = (bits ^ (bits >> 16)) * int32_t(0x85EBCA6B);
  bits = (bits ^ (bits >> 13)) * int32_t(0xC2B2AE35);
  return bits ^ (bits >> 16);
}

// 24 bits, so that f32 and f64 draw the same number.
Expr emitUniform(Expr bits, Type elementType) {
  return convert(bits >> 8, elementType) * 0x1p-24;
}

static Expr emitCompare(Predicate predicate, Expr lhs, Expr rhs) {
  switch (predicate) {
  case Predicate::Eq:
    return equal(lhs, rhs);
  case Predicate::Ne:
    return equal(equal(lhs, rhs), 0);
  case Predicate::Lt:
    return lhs < rhs;
  case Predicate::Le:
    return lhs <= rhs;
  case Predicate::Gt:
    return rhs < lhs;
  case Predicate::Ge:
    return rhs <= lhs;
  }
  llvm_unreachable("unknown predicate");
}

static Expr emitPow(Code &code, PowOp op, Expr x, Expr y) {
  // LLVM finds the square itself, but calls libm for the cube in GELU.
  if (constantValue(op.getRhs()) == 3.0)
    return x * x * x;
  if (x.isVector() || y.isVector())
    std::tie(x, y) = std::pair(widen(x), widen(y));
  return code.wrap(math::PowFOp::create(code, x.get(), y.get()));
}

Expr emitPointwise(Code &code, Operation *op, ArrayRef<Expr> x) {
  Type type = typeOf(op->getResult(0)).getElementType();
  auto inverse = [&](Expr y) { return y.like(1) / y; };
  return TypeSwitch<Operation *, Expr>(op)
      .Case<BroadcastOp, StopGradientOp>([&](auto) { return x[0]; })
      .Case([&](CastOp) { return convert(x[0], type); })
      .Case([&](NegOp) { return x[0] * -1; })
      .Case([&](AbsOp) { return code.apply<math::AbsFOp>(x[0]); })
      .Case([&](FloorOp) { return code.apply<math::FloorOp>(x[0]); })
      .Case([&](ExpOp) { return exp(x[0]); })
      .Case([&](LogOp) { return log(x[0]); })
      .Case([&](Log1pOp) { return code.apply<math::Log1pOp>(x[0]); })
      .Case([&](SqrtOp) { return code.apply<math::SqrtOp>(x[0]); })
      .Case([&](RsqrtOp) { return inverse(code.apply<math::SqrtOp>(x[0])); })
      .Case([&](SinOp) { return code.apply<math::SinOp>(x[0]); })
      .Case([&](CosOp) { return code.apply<math::CosOp>(x[0]); })
      .Case([&](TanhOp) { return code.apply<math::TanhOp>(x[0]); })
      .Case([&](ErfOp) { return code.apply<math::ErfOp>(x[0]); })
      .Case([&](SigmoidOp) { return inverse(exp(x[0] * -1) + 1); })
      .Case([&](AddOp) { return x[0] + x[1]; })
      .Case([&](SubOp) { return x[0] - x[1]; })
      .Case([&](MulOp) { return x[0] * x[1]; })
      .Case([&](DivOp) { return x[0] / x[1]; })
      .Case([&](PowOp pow) { return emitPow(code, pow, x[0], x[1]); })
      .Case([&](MaximumOp) { return max(x[0], x[1]); })
      .Case([&](MinimumOp) { return min(x[0], x[1]); })
      .Case([&](AndOp) { return x[0] & x[1]; })
      .Case([&](OrOp) { return x[0] | x[1]; })
      .Case([&](HashOp) { return emitHash(x[0], x[1]); })
      .Case([&](UniformOp) { return emitUniform(x[0], type); })
      .Case([&](model::SelectOp) { return select(x[0], x[1], x[2]); })
      .Case([&](CompareOp compare) {
        return emitCompare(compare.getPredicate(), x[0], x[1]);
      });
}

} // namespace ftc::codegen
