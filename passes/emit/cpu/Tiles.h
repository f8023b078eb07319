//===- Tiles.h - Small matrices, multiplied in registers ------------------===//

#ifndef FTC_PASSES_EMIT_CPU_TILES_H
#define FTC_PASSES_EMIT_CPU_TILES_H

#include "dialects/codegen/Code.h"

namespace ftc::cpu {

using codegen::Buffer, codegen::Code, codegen::Expr, codegen::Operand;

/// A strided view of a buffer.
struct Tile {
  Buffer buffer;
  Expr origin;
  int64_t rowStride;
  int64_t columnStride = 1;

  Expr getOffset(Operand row, Operand column) const;
  Expr loadOne(Operand row, Operand column) const;
  /// A vector of neighbouring columns, which must be contiguous.
  Expr load(Operand row, Expr column, Expr mask = {}) const;
  void store(Expr value, Operand row, Expr column, Expr mask = {}) const;

  Tile fromRow(Expr row) const;
  Tile transposed() const { return {buffer, origin, columnStride, rowStride}; }
};

/// Calls `emitBody(column, mask)` for each vector of a row.
void forColumns(Code &code, int64_t columns,
                llvm::function_ref<void(Expr, Expr)> emitBody);

/// Makes the value that a vector of C starts from, given its row and old value.
using TileStart = llvm::function_ref<Expr(Expr, Expr)>;

/// C = start(C) + A B, where C is `m` x `n` and A is `m` x `k`. With no
/// `start`, C = A B. B and C have contiguous columns, and `m` is at least 1.
void multiplyTiles(const Tile &c, const Tile &a, const Tile &b, Expr m,
                   int64_t n, Expr k, TileStart start = nullptr);

} // namespace ftc::cpu

#endif // FTC_PASSES_EMIT_CPU_TILES_H
