//===- LowerOptimizer.cpp - Leaves no op of the optimizer dialect ---------===//

#include "dialects/optimizer/OptimizerOps.h"
#include "dialects/sharding/ShardingOps.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"

#include "llvm/ADT/MapVector.h"

#include <cmath>

using namespace mlir;
using namespace ftc::model;

namespace ftc {
#define GEN_PASS_DEF_OPTIMIZERLOWERPASS
#include "passes/Passes.h.inc"

/// (gradients..., total) -> total + sum(|gradient| ^ order), or for an infinite
/// order the larger of total and max(|gradient|).
static func::FuncOp buildNormTerm(SymbolTable &symbols,
                                  optimizer::GradientNormOp norm,
                                  ValueRange arguments) {
  func::FuncOp function =
      addFunction(symbols, norm->getParentOfType<func::FuncOp>(), "norm_term",
                  llvm::to_vector(arguments.getTypes()));
  model::Builder b(norm.getLoc(), &function.front(), function.front().end());
  double order = norm.getOrder().convertToDouble();
  auto raise = [&](Value x) -> Value {
    if (order == 2)
      return b.mul(x, x);
    x = b.unary<AbsOp>(x);
    return std::isinf(order) ? x : b.binary<PowOp>(x, b.constant(order, x));
  };
  auto combine = [&](Value x, Value y) -> Value {
    return std::isinf(order) ? b.binary<MaximumOp>(x, y) : b.add(x, y);
  };
  Value each = raise(function.getArgument(0));
  for (Value gradient : function.getArguments().drop_front().drop_back())
    each = combine(each, raise(gradient));
  Value all =
      std::isinf(order) ? b.max(each, axesOf(each)) : b.sum(each, axesOf(each));
  finishFunction(function, combine(function.getArguments().back(), all));
  return function;
}

/// Adds to `total` the terms of the gradients that are shards, or of the
/// others.
static Value addNormTerms(optimizer::GradientNormOp norm, SymbolTable &symbols,
                          Value total, bool ofShards) {
  // Gradients of one shape share a reduction, which saves most of the launches.
  constexpr size_t mostAtOnce = 8;
  model::Builder b(norm);
  llvm::MapVector<Type, SmallVector<Value>> gradients;
  for (VariableOp parameter :
       norm->getParentOfType<ModuleOp>().getOps<VariableOp>())
    if (parameter.isTrainable() && sharding::isShard(parameter) == ofShards)
      gradients[parameter.getType()].push_back(
          b.read(gradientOf(symbols, parameter)));

  DenseMap<std::pair<Type, size_t>, func::FuncOp> terms;
  for (auto &[type, alike] : gradients)
    for (size_t first = 0; first < alike.size(); first += mostAtOnce) {
      SmallVector<Value> arguments(
          ArrayRef(alike).drop_front(first).take_front(mostAtOnce));
      arguments.push_back(total);
      func::FuncOp &term = terms[{type, arguments.size()}];
      if (!term)
        term = buildNormTerm(symbols, norm, arguments);
      total = func::CallOp::create(b, term, arguments).getResult(0);
    }
  return total;
}

static void lowerNorm(optimizer::GradientNormOp norm, SymbolTable &symbols) {
  model::Builder b(norm);
  double order = norm.getOrder().convertToDouble();
  Value zero = b.constant(0, norm.getResult());
  Value total = addNormTerms(norm, symbols, zero, /*ofShards=*/true);
  // NCCL's maximum may drop a NaN, but never an infinity.
  if (total != zero && std::isinf(order)) {
    Value infinity = b.constant(INFINITY, total);
    total =
        b.select(b.compare(Predicate::Lt, total, infinity), total, infinity);
  }
  if (total != zero)
    total =
        std::isinf(order)
            ? sharding::convert<sharding::AllMaxOp>(b, total, zero.getType())
            : sharding::convert<sharding::AllReduceOp>(b, total,
                                                       zero.getType());
  total = addNormTerms(norm, symbols, total, /*ofShards=*/false);
  if (!std::isinf(order))
    total = b.binary<PowOp>(total, b.constant(1 / order, total));
  norm.replaceAllUsesWith(total);
  norm.erase();
}

/// (weight, gradient, slots..., controls...) -> (weight, zeros, slots..., copy)
///
/// All of it fuses, so each of these tensors crosses the memory bus once.
static func::FuncOp buildUpdate(SymbolTable &symbols, optimizer::ApplyOp apply,
                                VariableOp copy) {
  auto rule = symbols.lookup<func::FuncOp>(apply.getRule());
  SmallVector<Type> types(rule.getArgumentTypes());
  llvm::append_range(types, apply->getOperandTypes());
  func::FuncOp function =
      addFunction(symbols, rule, rule.getName() + ".update", types);
  model::Builder b(rule.getLoc(), &function.front(), function.front().end());
  SmallVector<Value> arguments(function.getArguments());
  Value condition = apply.getCondition() ? arguments.pop_back_val() : Value();
  Value scale = arguments.pop_back_val();
  NamedTensorType type = typeOf(arguments[1]);
  arguments[1] = b.mul(arguments[1], b.cast(scale, type.getElementType()));
  SmallVector<Value> results = inlineBody(b, rule.front(), arguments);

  arguments.erase(arguments.begin() + 1);
  if (condition)
    for (auto [result, old] : llvm::zip_equal(results, arguments))
      result = b.select(condition, result, old);
  results.insert(results.begin() + 1, b.zeros(type));
  if (copy)
    results.push_back(b.cast(results[0], copy.getType().getElementType()));
  finishFunction(function, results);
  return function;
}

/// By the rule, whether there is a condition, and the type of any copy.
using Updates = DenseMap<std::tuple<StringRef, unsigned, Type>, func::FuncOp>;

static void lowerApply(optimizer::ApplyOp apply, Updates &updates,
                       SymbolTable &symbols) {
  auto parameter = symbols.lookup<VariableOp>(apply.getParameter());
  auto copy = symbols.lookup<VariableOp>(nameCopy(parameter));
  func::FuncOp &update = updates[{apply.getRule(), apply->getNumOperands(),
                                  copy ? copy.getType() : Type()}];
  if (!update)
    update = buildUpdate(symbols, apply, copy);

  SmallVector<VariableOp> variables{parameter, gradientOf(symbols, parameter)};
  for (auto [slot, type] :
       llvm::zip(apply.getSlots().getAsValueRange<StringAttr>(),
                 update.getResultTypes().drop_front(2))) {
    VariableOp state = declareVariable(
        symbols, Role::State, "state/" + slot + "/" + parameter.getSymName(),
        cast<NamedTensorType>(type));
    if (sharding::isShard(parameter) &&
        state.getType().isLedBy(parameter.getType().getAxes().front()))
      state->setAttr(sharding::rowsAttrName,
                     parameter->getAttr(sharding::rowsAttrName));
    variables.push_back(state);
  }

  model::Builder b(apply);
  auto arguments = llvm::map_to_vector(
      variables, [&](VariableOp variable) { return b.read(variable); });
  llvm::append_range(arguments, apply->getOperands());
  auto call = func::CallOp::create(b, update, arguments);
  if (copy)
    variables.push_back(copy);
  for (auto [variable, result] : llvm::zip(variables, call.getResults()))
    b.write(variable, result);
  apply.erase();
}

namespace {
struct OptimizerLowerPass : impl::OptimizerLowerPassBase<OptimizerLowerPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    module.walk(
        [&](optimizer::GradientNormOp norm) { lowerNorm(norm, symbols); });
    Updates updates;
    module.walk(
        [&](optimizer::ApplyOp apply) { lowerApply(apply, updates, symbols); });
  }
};
} // namespace
} // namespace ftc
