//===- OpPrimitives.cpp - Primitives that are one op each -----------------===//

#include "dialects/model/Formulas.h"
#include "frontends/recipe/Primitives.h"

#include <cmath>

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

static bool isOperand(const Argument &argument) {
  return argument.form == Argument::Form::Plain && !argument.fallback;
}

static Operation *buildOp(const Call &call, StringRef name,
                          ArrayRef<Value> operands) {
  OperationState state(call.b.getLoc(), name);
  state.addOperands(operands);
  Axes axes;
  for (Value operand : operands)
    axes = model::Builder::joinAxes(axes, axesOf(operand));
  state.addTypes(typeOf(operands.front()).with(axes));
  for (const Argument &argument : call.signature) {
    const Object &given = call[argument.name];
    if (argument.form == Argument::Form::Over) {
      Axis axis = call.axisIn(operands.front(), given);
      call.requireStatic(axis, given.span);
      state.addAttribute(argument.name, axis.name);
    } else if (argument.fallback) {
      state.addAttribute(
          argument.name,
          evaluateConstant(*argument.fallback).as<bool>()
              ? Attribute(call.b.getBoolAttr(call.tracer.toBool(given)))
              : call.b.getF64FloatAttr(call.tracer.toNumber(given)));
    }
  }
  return call.b.OpBuilder::create(state);
}

namespace {
struct ConstantOperands : Formula::Inputs {
  explicit ConstantOperands(ArrayRef<Value> values) : values(values) {}
  int64_t getCoordinate(size_t) override { return 0; }
  int64_t getLength(size_t, size_t) override { return 1; }
  double read(size_t operand, std::span<const int64_t>) override {
    return constantValue(values[operand]).value();
  }

  ArrayRef<Value> values;
};
} // namespace

/// The op's result for numbers that are known while compiling.
static Object foldOp(const Call &call, StringRef name, const List &numbers) {
  Block scratch;
  OpBuilder::InsertionGuard guard(call.b);
  call.b.setInsertionPointToEnd(&scratch);
  auto operands = llvm::map_to_vector(numbers, [&](const Object &number) {
    return call.b.constant(call.tracer.toNumber(number), call.b.getF64Type());
  });
  ConstantOperands inputs(operands);
  double result = deriveFormula(buildOp(call, name, operands)).evaluate(inputs);
  if (std::isnan(result))
    call.tracer.refuseAt(call.span, "the result is not a number");
  return {Constant{result}};
}

static Object traceOp(const Call &call, StringRef name, bool takesIntegers) {
  Tracer &tracer = call.tracer;
  List given;
  for (const Argument &argument : call.signature)
    if (isOperand(argument))
      given.push_back(call[argument.name]);
  if (llvm::all_of(given, [](const Object &x) { return x.constant(); }))
    return foldOp(call, name, given);
  if (given.size() > 1)
    tracer.checkAxesAgree(given, call.span);
  auto operands = llvm::map_to_vector(given, [&](const Object &x) {
    return takesIntegers ? tracer.toTensor(x)
                         : tracer.toTensor(x, tracer.floatTypeFor(given));
  });
  return {Value(buildOp(call, name, operands)->getResult(0))};
}

template <typename OpT>
static void addOp(std::vector<Primitive> &primitives) {
  if constexpr (OpT::template hasTrait<RecipePrimitive>())
    primitives.emplace_back(
        OpT::getOperationName().split('.').second.str(), OpT::syntax.arguments,
        [](const Call &call) {
          return traceOp(call, OpT::getOperationName(),
                         OpT::syntax.takesIntegers);
        },
        OpT::syntax.summary);
}

template <typename... OpTs>
static std::vector<Primitive> addOps() {
  std::vector<Primitive> primitives;
  (addOp<OpTs>(primitives), ...);
  return primitives;
}

std::vector<Primitive> getOpPrimitives() {
  return addOps<
#define GET_OP_LIST
#include "dialects/model/ModelOps.cpp.inc"
      >();
}

} // namespace ftc::recipe
