//===- Code.cpp - Writes loops and vector arithmetic, tersely -------------===//

#include "dialects/codegen/Code.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numbers>

using namespace mlir;
using namespace mlir::arith;

namespace ftc::codegen {

bool Expr::isVector() const { return isa<VectorType>(value.getType()); }

Type Expr::getElementType() const { return getElementTypeOrSelf(value); }

Expr Expr::like(double number) const {
  return code->number(number, getElementType());
}

Expr Expr::named(StringRef name) const {
  Value(value).setLoc(NameLoc::get(code->getStringAttr(name), value.getLoc()));
  return *this;
}

Expr Code::number(double value, Type type) {
  TypedAttr attribute = isa<FloatType>(type)
                            ? TypedAttr(getFloatAttr(type, value))
                            : getIntegerAttr(type, int64_t(value));
  return wrap(ConstantOp::create(*this, attribute));
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

static VectorType vectorOf(Code &code, Type elementType) {
  return VectorType::get(code.getLanes(), elementType);
}

Expr widen(Expr x) {
  if (x.isVector())
    return x;
  Code &code = x.getCode();
  return code.wrap(vector::BroadcastOp::create(
      code, vectorOf(code, x.getElementType()), x.get()));
}

static std::pair<Value, Value> widenAlike(Expr lhs, Expr rhs) {
  if (lhs.isVector() || rhs.isVector())
    return {widen(lhs).get(), widen(rhs).get()};
  return {lhs.get(), rhs.get()};
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Expr binary(Expr lhs, Operand rhs) {
  Code &code = lhs.getCode();
  auto [a, b] = widenAlike(lhs, rhs.matching(lhs));
  if (isa<FloatType>(lhs.getElementType()))
    return code.wrap(FloatOp::create(code, a, b));
  // Folders look for a constant only on the right.
  if (IntegerOp::template hasTrait<OpTrait::IsCommutative>() &&
      getConstantIntValue(a))
    std::swap(a, b);
  return code.wrap(code.createOrFold<IntegerOp>(a, b));
}

Expr operator+(Expr lhs, Operand rhs) {
  return binary<AddIOp, AddFOp>(lhs, rhs);
}
Expr operator-(Expr lhs, Operand rhs) {
  return binary<SubIOp, SubFOp>(lhs, rhs);
}
Expr operator*(Expr lhs, Operand rhs) {
  return binary<MulIOp, MulFOp>(lhs, rhs);
}
Expr operator/(Expr lhs, Operand rhs) {
  return binary<DivUIOp, DivFOp>(lhs, rhs);
}
Expr operator%(Expr lhs, Operand rhs) { return binary<RemUIOp>(lhs, rhs); }
Expr operator&(Expr lhs, Operand rhs) { return binary<AndIOp>(lhs, rhs); }
Expr operator|(Expr lhs, Operand rhs) { return binary<OrIOp>(lhs, rhs); }
Expr operator^(Expr lhs, Operand rhs) { return binary<XOrIOp>(lhs, rhs); }
Expr operator>>(Expr lhs, Operand rhs) { return binary<ShRUIOp>(lhs, rhs); }
Expr min(Expr lhs, Operand rhs) {
  return binary<MinSIOp, MinimumFOp>(lhs, rhs);
}
Expr max(Expr lhs, Operand rhs) {
  return binary<MaxSIOp, MaximumFOp>(lhs, rhs);
}

static Expr compare(CmpIPredicate forIntegers, CmpFPredicate forFloats,
                    Expr lhs, Operand rhs) {
  Code &code = lhs.getCode();
  auto [a, b] = widenAlike(lhs, rhs.matching(lhs));
  if (isa<FloatType>(lhs.getElementType()))
    return code.wrap(CmpFOp::create(code, forFloats, a, b));
  return code.wrap(CmpIOp::create(code, forIntegers, a, b));
}

Expr operator<(Expr lhs, Operand rhs) {
  return compare(CmpIPredicate::slt, CmpFPredicate::OLT, lhs, rhs);
}

Expr operator<=(Expr lhs, Operand rhs) {
  return compare(CmpIPredicate::sle, CmpFPredicate::OLE, lhs, rhs);
}

Expr equal(Expr lhs, Operand rhs) {
  return compare(CmpIPredicate::eq, CmpFPredicate::OEQ, lhs, rhs);
}

Expr select(Expr condition, Expr lhs, Operand rhs) {
  Code &code = lhs.getCode();
  auto [a, b] =
      widenAlike(condition.isVector() ? widen(lhs) : lhs, rhs.matching(lhs));
  return code.wrap(SelectOp::create(code, condition.get(), a, b));
}

Expr fma(Expr a, Expr b, Expr c) {
  Code &code = a.getCode();
  // Unlike a plain FMA, this needs no library call on a CPU that lacks one.
  return code.wrap(vector::FMAOp::create(code, widen(a).get(), widen(b).get(),
                                         widen(c).get()));
}

Expr convert(Expr x, Type to) {
  Code &code = x.getCode();
  Type from = x.getElementType();
  auto by = [&]<typename OpT>() {
    return code.wrap(
        OpT::create(code, x.isVector() ? vectorOf(code, to) : to, x.get()));
  };
  if (from == to)
    return x;
  if (from.isIndex() || to.isIndex())
    return by.operator()<IndexCastOp>();
  if (to.isInteger(1))
    return equal(equal(x, 0), 0);
  if (from.isInteger(1))
    return select(x, code.number(1, to), 0);
  if (!isa<FloatType>(from))
    return by.operator()<SIToFPOp>();
  if (!isa<FloatType>(to))
    return by.operator()<FPToSIOp>();
  return to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth()
             ? by.operator()<ExtFOp>()
             : by.operator()<TruncFOp>();
}

Expr sumLanes(Expr x) {
  Code &code = x.getCode();
  return code.wrap(vector::ReductionOp::create(
      code, vector::CombiningKind::ADD, x.get(), FastMathFlags::reassoc));
}

Expr maxLanes(Expr x) {
  Code &code = x.getCode();
  return code.wrap(vector::ReductionOp::create(
      code, vector::CombiningKind::MAXIMUMF, x.get()));
}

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

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Expr Coordinate::spelledOut() const {
  if (!isRun)
    return base;
  Code &code = base.getCode();
  Expr steps = code.wrap(
      vector::StepOp::create(code, vectorOf(code, code.getIndexType())));
  return isZeroInteger(base.get()) ? steps : base + steps;
}

/// A boolean is stored in a byte.
static Type storedType(Type type) {
  return type.isInteger(1) ? IntegerType::get(type.getContext(), 8) : type;
}

MemRefType Buffer::getType(int64_t size, Type elementType) {
  return MemRefType::get(size, storedType(elementType));
}

static Value orAllLanes(Code &code, Expr mask) {
  return (mask ? mask : widen(code.number(1, code.getI1Type()))).get();
}

Expr Buffer::load(Coordinate offset, Expr mask) const {
  Code &code = offset.base.getCode();
  offset = code.legalize(offset);
  VectorType type = vectorOf(code, storedType(elementType));
  auto zeros = [&] {
    return widen(code.number(0, type.getElementType())).get();
  };
  Value base = offset.base.get(), loaded;
  if (offset.base.isVector())
    loaded = vector::GatherOp::create(code, type, memref, code.index(0).get(),
                                      base, orAllLanes(code, mask), zeros());
  else if (!offset.isRun)
    loaded = memref::LoadOp::create(code, memref, base);
  else if (mask)
    loaded = vector::MaskedLoadOp::create(code, type, memref, base, mask.get(),
                                          zeros());
  else
    loaded = vector::LoadOp::create(code, type, memref, base);
  return convert(code.wrap(loaded), elementType);
}

void Buffer::store(Expr value, Coordinate offset, Expr mask) const {
  Code &code = value.getCode();
  value = convert(value, storedType(elementType));
  offset = code.legalize(offset);
  Value base = offset.base.get();
  if (offset.base.isVector())
    // The one form that is the same in MLIR 21 and 22.
    vector::ScatterOp::create(code, TypeRange(),
                              ValueRange{memref, code.index(0).get(), base,
                                         orAllLanes(code, mask),
                                         widen(value).get()});
  else if (!offset.isRun)
    memref::StoreOp::create(code, value.get(), memref, base);
  else if (mask)
    vector::MaskedStoreOp::create(code, memref, base, mask.get(),
                                  widen(value).get());
  else
    vector::StoreOp::create(code, widen(value).get(), memref, base);
}

void Buffer::prefetch(Expr offset) const {
  memref::PrefetchOp::create(offset.getCode(), memref, offset.get(),
                             /*isWrite=*/true, /*localityHint=*/3,
                             /*isDataCache=*/true);
}

Buffer Code::allocate(int64_t size, Type elementType, bool isShared) {
  constexpr int64_t cacheLine = 64, sharedSpace = 3;
  MemRefType type = Buffer::getType(size, elementType);
  if (isShared)
    type = MemRefType::Builder(type).setMemorySpace(
        getI64IntegerAttr(sharedSpace));
  InsertionGuard guard(*this);
  setInsertionPointToStart(&body);
  return {memref::AllocaOp::create(*this, type, getI64IntegerAttr(cacheLine)),
          elementType};
}

Expr Code::maskBefore(Expr start, Operand end) {
  Expr limit = end.matching(start);
  if (std::optional<int64_t> known = getConstantIntValue(limit.get());
      known && *known % lanes == 0)
    return {};
  return wrap(vector::CreateMaskOp::create(*this, vectorOf(*this, getI1Type()),
                                           (limit - start).get()));
}

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

static SmallVector<Value> unwrapAll(ArrayRef<Expr> exprs) {
  return llvm::map_to_vector(exprs, std::mem_fn(&Expr::get));
}

static Exprs wrapAll(Code &code, ValueRange values) {
  return Exprs(llvm::map_range(values, [&](Value x) { return code.wrap(x); }));
}

Exprs Code::fold(Operand from, Operand to, int64_t step, ArrayRef<Expr> start,
                 function_ref<Exprs(Expr, ArrayRef<Expr>)> emitBody) {
  Expr stride = index(step);
  Expr first = from.matching(stride), end = to.matching(stride);
  auto op = scf::ForOp::create(*this, first.get(), end.get(), stride.get(),
                               unwrapAll(start));
  InsertionGuard guard(*this);
  op.getBody()->clear();
  setInsertionPointToEnd(op.getBody());
  Exprs next = emitBody(wrap(op.getInductionVar()),
                        wrapAll(*this, op.getRegionIterArgs()));
  scf::YieldOp::create(*this, unwrapAll(next));
  return wrapAll(*this, op.getResults());
}

void Code::loop(Operand from, Operand to, int64_t step,
                function_ref<void(Expr)> emitBody) {
  fold(from, to, step, {}, [&](Expr i, ArrayRef<Expr>) {
    emitBody(i);
    return Exprs();
  });
}

Expr Code::findFirst(Expr from, Expr to, function_ref<Expr(Expr)> test) {
  auto op =
      scf::WhileOp::create(*this, getIndexType(), from.get(), nullptr, nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBeforeBody());
  Expr i = wrap(op.getBeforeArguments().front());
  Expr goesOn = (i < to) & equal(test(min(i, to - 1)), 0);
  scf::ConditionOp::create(*this, goesOn.get(), i.get());
  setInsertionPointToEnd(op.getAfterBody());
  scf::YieldOp::create(*this, (wrap(op.getAfterArguments().front()) + 1).get());
  return wrap(op.getResult(0));
}

void Code::when(Expr condition, function_ref<void()> emitBody) {
  auto op = scf::IfOp::create(*this, condition.get());
  InsertionGuard guard(*this);
  setInsertionPoint(op.thenYield());
  emitBody();
}

} // namespace ftc::codegen
