//===- Formulas.cpp - An op's code, for the host to interpret -------------===//

#include "dialects/model/Formulas.h"

#include "dialects/model/ModelOps.h"
#include "support/Error.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace ftc::codegen;

namespace ftc::model {

namespace {
/// Stands a block argument in for each thing that the op asks for.
class Recorder : ElementReader {
public:
  Recorder(Operation *op, Block &block, Code &code)
      : ElementReader(code), op(op), block(block) {}

  Formula record();

private:
  Expr read(Value operand, const Coordinates &at) override;
  Expr getLength(Value operand, unsigned position) override {
    return addInput({"length",
                     {addStep(code.index(position).get())},
                     "",
                     findOperand(operand)},
                    code.getIndexType());
  }
  double findOperand(Value operand) const {
    return double(llvm::find(op->getOperands(), operand).getIndex());
  }
  Expr addInput(Formula::Step step, Type type);
  size_t addStep(Value value);

  Operation *op;
  Block &block;
  SmallVector<Formula::Step, 0> inputs;
  DenseMap<Value, size_t> numbers;
  Formula formula;
};
} // namespace

Expr Recorder::addInput(Formula::Step step, Type type) {
  inputs.push_back(std::move(step));
  return code.wrap(block.addArgument(type, op->getLoc()));
}

Expr Recorder::read(Value operand, const Coordinates &at) {
  Formula::Step step{.op = "read", .number = findOperand(operand)};
  for (const Coordinate &coordinate : at)
    step.operands.push_back(addStep(coordinate.base.get()));
  return addInput(std::move(step), typeOf(operand).getElementType());
}

static Formula::Step describeStep(Operation *scalar) {
  using Step = Formula::Step;
  return TypeSwitch<Operation *, Step>(scalar)
      .Case([](arith::ConstantFloatOp constant) {
        return Step{.op = "constant",
                    .number = constant.value().convertToDouble()};
      })
      .Case([](arith::ConstantOp constant) {
        int64_t number = cast<IntegerAttr>(constant.getValue()).getInt();
        bool isTruth = constant.getType().isInteger(1);
        return Step{.op = "constant",
                    .number = double(isTruth ? number != 0 : number)};
      })
      .Case<arith::CmpIOp, arith::CmpFOp>([](auto compare) {
        return Step{stringifyEnum(compare.getPredicate()).str()};
      })
      .Case<arith::IndexCastOp, arith::SIToFPOp, arith::FPToSIOp, arith::ExtFOp,
            arith::TruncFOp>([](auto) { return Step{"convert"}; })
      .Default([](Operation *other) {
        return Step{other->getName().stripDialect().str()};
      });
}

size_t Recorder::addStep(Value value) {
  if (auto found = numbers.find(value); found != numbers.end())
    return found->second;
  Operation *scalar = value.getDefiningOp();
  Formula::Step step = scalar
                           ? describeStep(scalar)
                           : inputs[cast<BlockArgument>(value).getArgNumber()];
  if (!step.isKnown())
    fail("{} uses {}, which support/Formula.cpp lacks. This is a bug in ftc",
         op->getName().getStringRef().str(), step.op);
  if (scalar)
    for (Value operand : scalar->getOperands())
      step.operands.push_back(addStep(operand));
  Type type = value.getType();
  step.dtype = isa<FloatType>(type) ? "f64" : type.isIndex() ? "index" : "i32";
  formula.steps.push_back(std::move(step));
  return numbers[value] = formula.steps.size() - 1;
}

Formula Recorder::record() {
  if (auto arithmetic = dyn_cast<Arithmetic>(op)) {
    Exprs operands(llvm::map_range(op->getOperands(),
                                   [&](Value x) { return read(x, {}); }));
    addStep(arithmetic.emitArithmetic(code, operands).get());
  } else if (auto indexing = dyn_cast<Indexing>(op)) {
    Coordinates at;
    for (size_t axis = 0; axis < axesOf(op->getResult(0)).size(); ++axis)
      at.push_back({addInput({.op = "coordinate", .number = double(axis)},
                             code.getIndexType())});
    addStep(indexing.emitElement(*this, at).get());
  }
  return std::move(formula);
}

Formula deriveFormula(Operation *op) {
  op->getContext()->loadDialect<arith::ArithDialect, math::MathDialect>();
  OwningOpRef<ModuleOp> scratch = ModuleOp::create(op->getLoc());
  Block &block = *scratch->getBody();
  Code code(op->getLoc(), block, /*lanes=*/1);
  return Recorder(op, block, code).record();
}

} // namespace ftc::model
