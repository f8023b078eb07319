//===- OptimizerOps.td - How gradients change parameters ------------------===//

#ifndef FTC_DIALECTS_OPTIMIZER_OPTIMIZEROPS_TD
#define FTC_DIALECTS_OPTIMIZER_OPTIMIZEROPS_TD

include "dialects/model/ModelBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Optimizer_Dialect : Dialect {
  let name = "optimizer";
  let cppNamespace = "::ftc::optimizer";
  let summary = "How gradients change parameters";
  let description = [{
    These ops speak of a parameter's gradient and state before either exists as
    a variable, which leaves the compiler to decide how they are stored. The
    arithmetic of an update is an ordinary function of `model` ops.
  }];
  let dependentDialects = ["::ftc::model::ModelDialect"];
}

class Optimizer_Op<string mnemonic, list<Trait> traits = []>
    : Op<Optimizer_Dialect, mnemonic, traits>;

def Optimizer_GradientNormOp : Optimizer_Op<"gradient_norm", [Pure]> {
  let summary = "The norm of all trainable parameters' gradients together";
  let description = "`order` is positive, and may be infinite.";
  let arguments = (ins F64Attr:$order);
  let results = (outs Model_Scalar:$result);
  let builders = [OpBuilder<(ins "double":$order)>];
  let assemblyFormat = "$order attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Optimizer_ApplyOp : Optimizer_Op<"apply",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Updates one parameter and its state, and clears its gradient";
  let description = [{
    `rule` takes the parameter, its gradient times `scale`, and one value for
    each of `slots`. It returns the new parameter and the new slots. A slot has
    the type that the rule gives it, and starts at zero. If `condition` is
    false, only the gradient changes.
  }];
  let arguments = (ins FlatSymbolRefAttr:$rule, FlatSymbolRefAttr:$parameter,
                       Model_Scalar:$scale, StrArrayAttr:$slots,
                       Optional<Model_Booleans>:$condition);
  let assemblyFormat = [{
    $rule `to` $parameter `slots` $slots `scale` $scale attr-dict `:`
    qualified(type($scale)) (`if` $condition^ `:` qualified(type($condition)))?
  }];
}

#endif // FTC_DIALECTS_OPTIMIZER_OPTIMIZEROPS_TD
