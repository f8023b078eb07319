//===- KernelSchedule.cpp - How a kernel's body becomes loops -------------===//

#include "dialects/exec/KernelSchedule.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::exec {

bool isReduction(Operation *op) {
  return isa<SumOp, MaxOp, DotOp, PartialSumOp>(op);
}

bool isFusable(Operation *op) {
  return op->hasTrait<Pointwise>() || isReduction(op) ||
         isa<ConstantOp, IotaOp, ReshapeOp, SliceOp, PadOp, FlipOp, TakeOp>(op);
}

bool isFree(Operation *op) {
  return isa<ConstantOp, IotaOp, ReshapeOp, SliceOp, FlipOp, BroadcastOp>(op);
}

bool isBroadcastByUser(Operation *op) {
  Value value = op->getResult(0);
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (!user->hasTrait<Pointwise>() && !isa<DotOp>(user))
      return isa<ReshapeOp, SliceOp, FlipOp>(user) && isBroadcastByUser(user);
    return !axesMissingFrom(typeOf(value), typeOf(user->getResult(0))).empty();
  });
}

std::optional<Axis> rowAxisOf(Operation *op) {
  if (auto partial = dyn_cast<PartialSumOp>(op))
    return axesOf(partial.getX()).front();
  ArrayRef<Axis> axes = axesOf(op->getResult(0));
  if (axes.empty())
    return std::nullopt;
  bool hasRows =
      axes.size() > 1 || axes.front().isDynamic() ||
      (isReduction(op) && typeOf(op->getOperand(0)).isLedBy(axes[0]));
  return hasRows ? std::optional(axes.front()) : std::nullopt;
}

static Access follow(Access access, OpOperand &operand,
                     const std::optional<Axis> &rowAxis) {
  Operation *op = operand.getOwner();
  access.withinRow &=
      !rowAxis || isa<PartialSumOp>(op) || isRowWise(operand, *rowAxis);
  access.inPlace &=
      isa<ReshapeOp>(op) || (op->hasTrait<Pointwise>() &&
                             axesOf(operand.get()) == axesOf(op->getResult(0)));
  return access;
}

Expression::Expression(Operation *root, function_ref<bool(Value)> isInMemory) {
  std::optional<Axis> rowAxis = rowAxisOf(root);
  DenseSet<std::tuple<Operation *, int, int>> seen;
  SmallVector<std::pair<Operation *, Access>> pending{{root, Access()}};
  while (!pending.empty()) {
    auto [op, access] = pending.pop_back_val();
    if (!seen.insert({op, access.withinRow, access.inPlace}).second)
      continue;
    ops.insert(op);
    for (OpOperand &operand : op->getOpOperands()) {
      Access next = follow(access, operand, rowAxis);
      if (!isInMemory(operand.get())) {
        pending.emplace_back(operand.get().getDefiningOp(), next);
        continue;
      }
      Access &all = inputs[operand.get()];
      all.withinRow &= next.withinRow;
      all.inPlace &= next.inPlace;
    }
  }
}

KernelSchedule::KernelSchedule(Block &body) {
  Operation *yield = body.getTerminator();
  rowAxis = rowAxisOf(yield->getOperand(0).getDefiningOp());
  for (Operation &op : body.without_terminator())
    if (isReduction(&op) || llvm::is_contained(op.getUsers(), yield) ||
        (!isFree(&op) && isBroadcastByUser(&op) && rowAxisOf(&op) == rowAxis))
      place(&op);
}

/// Adds `op` to the first stage that has its loops and follows its inputs.
void KernelSchedule::place(Operation *op) {
  Stage wanted{.outer =
                   Axes(axesOf(op->getResult(0)).drop_front(bool(rowAxis))),
               .reduces = isReduction(op)};
  if (wanted.reduces)
    wanted.inner = reducedAxes(op);
  if (isa<PartialSumOp>(op))
    llvm::erase(wanted.inner, rowAxis);

  Expression expression(op, [&](Value value) {
    return isa<BlockArgument>(value) || stageOf.contains(value);
  });
  // A constant goes last, where it may overwrite what the others have read.
  unsigned first =
      expression.inputs.empty() && !stages.empty() ? stages.size() - 1 : 0;
  for (auto [input, access] : expression.inputs)
    if (auto found = stageOf.find(input); found != stageOf.end())
      first = std::max(first, found->second + stages[found->second].reduces);

  Stage *stage = std::find_if(
      stages.begin() + first, stages.end(), [&](const Stage &other) {
        return other.outer == wanted.outer && other.inner == wanted.inner &&
               other.reduces == wanted.reduces;
      });
  if (stage == stages.end())
    stage = &stages.emplace_back(wanted);
  stage->stored.push_back(op);
  stageOf[op->getResult(0)] = stage - stages.begin();
}

std::optional<int64_t> KernelSchedule::getParts() const {
  for (const Stage &stage : stages)
    for (Operation *op : stage.stored)
      if (auto partial = dyn_cast<PartialSumOp>(op))
        return axesOf(partial).front().size;
  return std::nullopt;
}

bool KernelSchedule::isInMemory(Value value, unsigned stage) const {
  auto found = stageOf.find(value);
  return found == stageOf.end() ? isa<BlockArgument>(value)
                                : found->second < stage;
}

Expression KernelSchedule::getExpression(Operation *stored) const {
  unsigned stage = stageOf.at(stored->getResult(0));
  return {stored, [&](Value value) { return isInMemory(value, stage); }};
}

bool KernelSchedule::canOverwrite(Value result, BlockArgument argument) const {
  NamedTensorType written = typeOf(result), read = typeOf(argument);
  if (isReduction(result.getDefiningOp()) ||
      written.getElementType() != read.getElementType() ||
      written.getNumElements() != read.getNumElements() ||
      (rowAxis && !read.isLedBy(*rowAxis)))
    return false;
  unsigned writing = stageOf.at(result);
  for (auto [index, stage] : llvm::enumerate(stages))
    for (Operation *op : stage.stored) {
      Expression expression = getExpression(op);
      auto *found = expression.inputs.find(argument);
      if (found == expression.inputs.end())
        continue;
      Access access = found->second;
      if (index > writing ||
          !(index == writing ? access.inPlace : access.withinRow))
        return false;
    }
  return true;
}

} // namespace ftc::exec
