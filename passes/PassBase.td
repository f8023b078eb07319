//===- PassBase.td - What all passes share --------------------------------===//

#ifndef FTC_PASSES_PASSBASE_TD
#define FTC_PASSES_PASSBASE_TD

include "mlir/Pass/PassBase.td"

class Ftc_Pass<string flag, string about> : Pass<flag, "::mlir::ModuleOp"> {
  let summary = about;
  let dependentDialects = ["::ftc::exec::ExecDialect",
                           "::ftc::loss::LossDialect",
                           "::ftc::model::ModelDialect",
                           "::mlir::func::FuncDialect"];
}

#endif // FTC_PASSES_PASSBASE_TD
