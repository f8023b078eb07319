//===- MatrixProduct.cpp - A product of named axes, as one of matrices ----===//

#include "dialects/exec/MatrixProduct.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

/// For a smaller entry of a batch, a call costs more than a kernel's loop.
constexpr int64_t leastEntryTerms = 4096;

static bool hasStaticRows(NamedTensorType type) {
  return type.getRank() > 0 &&
         !type.with(type.getAxes().drop_front()).isDynamic();
}

std::optional<MatrixProduct> MatrixProduct::classify(NamedTensorType lhs,
                                                     NamedTensorType rhs,
                                                     NamedTensorType result) {
  if (result.getElementType().isF64() ||
      !llvm::all_of(std::array{lhs, rhs, result}, hasStaticRows))
    return std::nullopt;
  MatrixProduct p;
  for (const Axis &axis : result.getAxes()) {
    bool inLhs = lhs.has(axis.name);
    if (inLhs && rhs.has(axis.name)) {
      p.batch.push_back(axis);
      continue;
    }
    if (p.m.empty())
      p.swapped = !inLhs;
    (inLhs != p.swapped ? p.m : p.n).push_back(axis);
  }
  p.k = axesMissingFrom(result, p.swapped ? rhs : lhs);
  if (p.n.empty() || p.k.empty() ||
      (!p.batch.empty() &&
       volume(p.m) * volume(p.n) * volume(p.k) < leastEntryTerms))
    return std::nullopt;
  return p;
}

std::optional<MatrixProduct::Layout>
MatrixProduct::findLayout(NamedTensorType type, ArrayRef<Axis> rows,
                          ArrayRef<Axis> columns) const {
  auto isSequence = [&](ArrayRef<Axis> first, ArrayRef<Axis> second) {
    return llvm::equal(type.getAxes(),
                       llvm::concat<const Axis>(first, second, columns));
  };
  for (bool transposed : {false, true}) {
    int64_t width = volume(columns);
    if (isSequence(batch, rows))
      return Layout{transposed, width, volume(rows) * width};
    if (isSequence(rows, batch))
      return Layout{transposed, volume(batch) * width, width};
    std::swap(rows, columns);
  }
  return std::nullopt;
}

std::optional<MatrixProduct> MatrixProduct::match(NamedTensorType lhs,
                                                  NamedTensorType rhs,
                                                  NamedTensorType result) {
  std::optional<MatrixProduct> p = classify(lhs, rhs, result);
  if (!p)
    return std::nullopt;
  if (p->swapped)
    std::swap(lhs, rhs);
  std::optional<Layout> a = p->findLayout(lhs, p->m, p->k),
                        b = p->findLayout(rhs, p->k, p->n),
                        c = p->findLayout(result, p->m, p->n);
  if (!a || !b || !c)
    return std::nullopt;
  std::tie(p->a, p->b, p->c) = std::tuple(*a, *b, *c);
  return p;
}

std::optional<MatrixProduct>
MatrixProduct::match(std::array<NamedTensorType, 3> types, Value groupEnds) {
  if (!groupEnds)
    return match(types[0], types[1], types[2]);
  const Axis &groups = axesOf(groupEnds).front();
  auto *stack = llvm::find_if(
      types, [&](NamedTensorType type) { return type.isLedBy(groups); });
  if (stack == types.end() || stack->isDynamic())
    return std::nullopt;
  *stack = stack->with(stack->getAxes().drop_front());
  std::optional<MatrixProduct> p = match(types[0], types[1], types[2]);
  if (!p || !p->batch.empty())
    return std::nullopt;
  // The rows lead A, and so are m if B has the groups, and k if C has.
  bool inB = stack == &types[!p->swapped], inC = stack == &types[2];
  if (p->a.transposed ? !inC || p->b.transposed : !inB)
    return std::nullopt;
  p->batch = {groups};
  p->a.batchStride = (inB ? p->c : p->b).batchStride = 0;
  return p;
}
