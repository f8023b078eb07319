//===- Pointwise.cpp - Operators and elementwise functions ----------------===//

#include "frontends/recipe/Primitives.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

static bool isSmallInteger(const Object &object) {
  if (object.tensor())
    return typeOf(object.tensor()).getElementType().isInteger(32);
  std::optional<Constant> constant = object.constant();
  return constant && constant->as<int64_t>() &&
         llvm::isInt<32>(*constant->integer());
}

/// Integers stay integers among themselves.
static Type getCommonType(Tracer &tracer, ArrayRef<Object> operands) {
  return llvm::all_of(operands, isSmallInteger) ? tracer.b.getI32Type()
                                                : tracer.floatTypeFor(operands);
}

static Value toCondition(Tracer &tracer, const Object &object) {
  Type boolean = tracer.b.getI1Type();
  if (!object.tensor())
    return tracer.b.constant(tracer.toBool(object), boolean);
  if (typeOf(object.tensor()).getElementType() != boolean)
    tracer.refuseAt(object.span, "expected a comparison, found {}",
                    object.describe());
  return object.tensor();
}

/// Small whole powers are products, which are exact and defined below zero.
static Value buildPower(model::Builder &b, Value base, Value exponent) {
  std::optional<double> power = constantValue(exponent);
  if (power != 2 && power != 3 && power != 4)
    return b.binary<PowOp>(base, exponent);
  Value square = b.mul(base, base);
  return power == 2 ? square : b.mul(square, power == 3 ? base : square);
}

Object applyTensorOperator(Tracer &tracer, const Expr &expr,
                           const List &operands) {
  model::Builder &b = tracer.b;
  const std::string &op = expr.text;
  tracer.checkAxesAgree(operands, expr.span);
  if (op == "not") {
    Value x = tracer.b.cast(toCondition(tracer, operands[0]), b.getI32Type());
    return {b.compare(Predicate::Eq, x, b.constant(0, x))};
  }
  if (op == "and" || op == "or") {
    Value lhs = toCondition(tracer, operands[0]);
    Value rhs = toCondition(tracer, operands[1]);
    return {op == "and" ? b.binary<AndOp>(lhs, rhs) : b.binary<OrOp>(lhs, rhs)};
  }

  Type type = op == "/" || op == "**" ? tracer.floatTypeFor(operands)
                                      : getCommonType(tracer, operands);
  Value lhs = tracer.toTensor(operands[0], type);
  if (operands.size() == 1)
    return {b.neg(lhs)};
  Value rhs = tracer.toTensor(operands[1], type);
  if (op == "+")
    return {b.add(lhs, rhs)};
  if (op == "-")
    return {b.sub(lhs, rhs)};
  if (op == "*")
    return {b.mul(lhs, rhs)};
  if (op == "/")
    return {b.div(lhs, rhs)};
  if (op == "**")
    return {buildPower(b, lhs, rhs)};
  Predicate predicate = llvm::StringSwitch<Predicate>(op)
                            .Case("==", Predicate::Eq)
                            .Case("!=", Predicate::Ne)
                            .Case("<", Predicate::Lt)
                            .Case("<=", Predicate::Le)
                            .Case(">", Predicate::Gt)
                            .Case(">=", Predicate::Ge);
  return {b.compare(predicate, lhs, rhs)};
}

template <typename OpT>
static Object traceExtreme(const Call &call) {
  Tracer &tracer = call.tracer;
  List operands = {call["a"], call["b"]};
  if (operands[0].constant() && operands[1].constant()) {
    bool ascends = tracer.toNumber(operands[0]) < tracer.toNumber(operands[1]);
    return {*operands[ascends == std::is_same_v<OpT, MaximumOp>].constant()};
  }
  tracer.checkAxesAgree(operands, call.span);
  Type type = getCommonType(tracer, operands);
  Value lhs = tracer.toTensor(operands[0], type);
  return {call.b.binary<OpT>(lhs, tracer.toTensor(operands[1], type))};
}

static Object traceWhere(const Call &call) {
  Tracer &tracer = call.tracer;
  List operands = {call["condition"], call["a"], call["b"]};
  if (!operands[0].tensor())
    return operands[tracer.toBool(operands[0]) ? 1 : 2];
  tracer.checkAxesAgree(operands, call.span);
  Type type = isSmallInteger(operands[1]) && isSmallInteger(operands[2])
                  ? call.b.getI32Type()
                  : tracer.floatTypeFor(operands);
  Value condition = toCondition(tracer, operands[0]);
  Value chosen = tracer.toTensor(operands[1], type);
  return {call.b.select(condition, chosen, tracer.toTensor(operands[2], type))};
}

static Object traceFloat(const Call &call) {
  return {call.tracer.toFloats(call["x"])};
}

static Object traceInteger(const Call &call) {
  return {call.tracer.toTensor(call["x"], call.b.getI32Type())};
}

std::vector<Primitive> getPointwisePrimitives() {
  return {{"maximum", "a, b", traceExtreme<MaximumOp>,
           "The larger; in a tie, b gets the gradient"},
          {"minimum", "a, b", traceExtreme<MinimumOp>,
           "The smaller; in a tie, b gets the gradient"},
          {"where", "condition, a, b", traceWhere,
           "a where the condition holds, and b elsewhere"},
          {"float", "x", traceFloat, "x as floats"},
          {"integer", "x", traceInteger, "x rounded towards zero"}};
}

} // namespace ftc::recipe
