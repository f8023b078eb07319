//===- Code.h - Writes loops and vector arithmetic, tersely ---------------===//

#ifndef FTC_DIALECTS_CODEGEN_CODE_H
#define FTC_DIALECTS_CODEGEN_CODE_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace ftc::codegen {

class Code;

/// A scalar or a vector of any element type, in the function being written.
/// Operators append ops, and widen a scalar that meets a vector.
class Expr {
public:
  Expr() = default;
  Expr(Code &code, mlir::Value value) : code(&code), value(value) {}

  explicit operator bool() const { return bool(value); }
  mlir::Value get() const { return value; }
  Code &getCode() const { return *code; }
  bool isVector() const;
  mlir::Type getElementType() const;
  /// A scalar of the same element type.
  Expr like(double number) const;
  /// The same value, with a name for printed code to call it by.
  Expr named(llvm::StringRef name) const;

private:
  Code *code = nullptr;
  mlir::Value value;
};

using Exprs = llvm::SmallVector<Expr>;

/// An expression, or a number that takes the type of the one that it meets.
class Operand {
public:
  Operand(Expr expr) : expr(expr) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : number(double(number)) {}

  Expr matching(Expr other) const { return expr ? expr : other.like(number); }

private:
  Expr expr;
  double number = 0;
};

Expr operator+(Expr lhs, Operand rhs);
Expr operator-(Expr lhs, Operand rhs);
Expr operator*(Expr lhs, Operand rhs);
/// Integers divide as unsigned, since only offsets are divided.
Expr operator/(Expr lhs, Operand rhs);
Expr operator%(Expr lhs, Operand rhs);
Expr operator&(Expr lhs, Operand rhs);
Expr operator|(Expr lhs, Operand rhs);
Expr operator^(Expr lhs, Operand rhs);
Expr operator>>(Expr lhs, Operand rhs);
Expr operator<(Expr lhs, Operand rhs);
Expr operator<=(Expr lhs, Operand rhs);
Expr equal(Expr lhs, Operand rhs);
/// These two pass on a NaN.
Expr min(Expr lhs, Operand rhs);
Expr max(Expr lhs, Operand rhs);
Expr select(Expr condition, Expr lhs, Operand rhs);
Expr fma(Expr a, Expr b, Expr c);
Expr convert(Expr x, mlir::Type elementType);
/// `x` itself if it is a vector, or else `x` in every lane.
Expr widen(Expr x);
Expr sumLanes(Expr x);
Expr maxLanes(Expr x);
Expr exp(Expr x);
Expr log(Expr x);
/// 2 to the power of a vector below 127, to 2e-7 in f32. It is 0 below -127.
Expr emitSmallPowerOfTwo(Expr x);
/// The arithmetic of `model.hash` and `model.uniform`, which attention shares.
Expr emitHash(Expr seed, Expr x);
Expr emitUniform(Expr bits, mlir::Type elementType);

/// An offset, or a position along an axis, for each lane.
struct Coordinate {
  /// A scalar for all lanes, or a vector with each lane's own.
  Expr base;
  /// Whether lane i is at the scalar `base` + i.
  bool isRun = false;
  /// Whether the run starts at a multiple of the number of lanes.
  bool isAligned = false;

  static Coordinate run(Expr base) { return {base, true}; }
  /// A scalar or a vector, with any run written out.
  Expr spelledOut() const;
};

/// A flat array in memory.
class Buffer {
public:
  Buffer() = default;
  Buffer(mlir::Value memref, mlir::Type elementType)
      : memref(memref), elementType(elementType) {}

  /// The type of a buffer with that many elements.
  static mlir::MemRefType getType(int64_t size, mlir::Type elementType);

  /// Lanes that a mask turns off touch no memory, and read as zero.
  Expr load(Coordinate offset, Expr mask = {}) const;
  void store(Expr value, Coordinate offset, Expr mask = {}) const;
  /// Starts to bring an element into a CPU's cache, for a store to come.
  void prefetch(Expr offset) const;

private:
  mlir::Value memref;
  mlir::Type elementType;
};

class Code : public mlir::ImplicitLocOpBuilder {
public:
  /// Appends to the body of a function.
  Code(mlir::Location location, mlir::Block &body, int64_t lanes)
      : ImplicitLocOpBuilder(location, &body, body.end()), body(body),
        lanes(lanes) {}

  int64_t getLanes() const { return lanes; }
  /// For a GPU, on which a vector can be moved whole only if it is aligned.
  void setAlignedLanes(int64_t count) {
    lanes = count;
    needsAlignment = true;
  }
  /// `offset`, lane by lane if it is a run that can't be moved whole.
  Coordinate legalize(Coordinate offset) const {
    return needsAlignment && !offset.isAligned ? Coordinate{offset.spelledOut()}
                                               : offset;
  }
  Expr wrap(mlir::Value value) { return {*this, value}; }
  Expr number(double value, mlir::Type type);
  Expr index(int64_t value) { return number(double(value), getIndexType()); }

  template <typename OpT>
  Expr apply(Expr x) {
    return wrap(OpT::create(*this, x.get()));
  }

  /// Private to a thread, or else in the shared memory of a GPU's block.
  Buffer allocate(int64_t size, mlir::Type elementType, bool isShared = false);

  void loop(Operand from, Operand to, int64_t step,
            llvm::function_ref<void(Expr)> emitBody);
  /// A loop that carries values from each iteration to the next.
  Exprs fold(Operand from, Operand to, int64_t step, llvm::ArrayRef<Expr> start,
             llvm::function_ref<Exprs(Expr, llvm::ArrayRef<Expr>)> emitBody);
  /// The first index in [from, to) that passes the test, or else `to`.
  Expr findFirst(Expr from, Expr to, llvm::function_ref<Expr(Expr)> test);
  void when(Expr condition, llvm::function_ref<void()> emitBody);

  /// The lanes of the run at `start` that lie before `end`. Null where `end` is
  /// known to be a whole number of vectors, as runs start at such a number.
  Expr maskBefore(Expr start, Operand end);

private:
  mlir::Block &body;
  int64_t lanes;
  bool needsAlignment = false;
};

} // namespace ftc::codegen

#endif // FTC_DIALECTS_CODEGEN_CODE_H
