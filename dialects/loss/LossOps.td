//===- LossOps.td - What a step minimizes and reports ---------------------===//

#ifndef FTC_DIALECTS_LOSS_LOSSOPS_TD
#define FTC_DIALECTS_LOSS_LOSSOPS_TD

include "dialects/model/ModelInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Loss_Dialect : Dialect {
  let name = "loss";
  let cppNamespace = "::ftc::loss";
  let summary = "What a step minimizes and reports";
  let description = [{
    A loss is written for the whole step, yet computed a micro-batch at a time. These
    ops mark what must add up over micro-batches, so that a pass can check that it does.
  }];
  let dependentDialects = ["::ftc::model::ModelDialect"];
}

class Loss_Op<string mnemonic, list<Trait> traits = []>
    : Op<Loss_Dialect, mnemonic, traits>;

def Loss_TotalOp : Loss_Op<"total", [Pure]> {
  let summary = "A live count, summed over all micro-batches of the step";
  let arguments = (ins StrAttr:$count);
  let results = (outs Model_Scalar:$result);
  let builders = [OpBuilder<(ins "::llvm::StringRef":$count)>];
  let assemblyFormat = "$count attr-dict `:` qualified(type($result))";
}

def Loss_PassSumOp : Loss_Op<"pass_sum", [Pure]> {
  let summary = "A `model.sum` that is meant to cover one micro-batch, not the step";
  let description = [{
    It may be used in any way, as BatchNorm uses its statistics. The price is
    that the result of a step depends on how it is split into micro-batches.
  }];
  let arguments = (ins Model_Floats:$x);
  let results = (outs Model_Floats:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Loss_LogProbOp : Loss_Op<"log_prob", [Pure, Model_Differentiable]> {
  let summary = "log(softmax(logits)) at each target";
  let description = [{
    The softmax is over the one static axis of `logits` that `targets` and the
    result lack. The gradient needs no more than the logits and one number per
    row, where the decomposition's would save the probabilities too.
  }];
  let arguments = (ins Model_Floats:$logits, Model_Integers:$targets);
  let results = (outs Model_Floats:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$logits, "::mlir::Value":$targets)>
  ];
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Builds the same value from primitives.
    ::mlir::Value decompose(::ftc::model::Builder &b);
  }];
}

def Loss_ReportOp : Loss_Op<"report"> {
  let summary = "Logs a value of the whole step as `metric/NAME`";
  let arguments = (ins StrAttr:$name, Model_Scalar:$value);
  let assemblyFormat = "$name `=` $value attr-dict `:` qualified(type($value))";
}

def Loss_MinimizeOp : Loss_Op<"minimize"> {
  let summary = "Adds the gradient of a value to each trainable parameter's";
  let arguments = (ins Model_Scalar:$value);
  let assemblyFormat = "$value attr-dict `:` qualified(type($value))";
}

#endif // FTC_DIALECTS_LOSS_LOSSOPS_TD
