//===- ExecBase.td - The exec dialect -------------------------------------===//

#ifndef FTC_DIALECTS_EXEC_EXECBASE_TD
#define FTC_DIALECTS_EXEC_EXECBASE_TD

include "dialects/model/ModelBase.td"

def Exec_Dialect : Dialect {
  let name = "exec";
  let cppNamespace = "::ftc::exec";
  let summary = "Kernels, their order and their memory";
  let description = [{
    Fusion leaves a function as kernels and library calls on tensors. Planning
    then turns each entry function into a flat program on offsets in one arena.
    A kernel's body stays in the `model` dialect, and names no device.
  }];
  let dependentDialects = ["::ftc::model::ModelDialect"];
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
}

#endif // FTC_DIALECTS_EXEC_EXECBASE_TD
