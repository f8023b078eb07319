//===- Passes.td - Every pass, phase by phase -----------------------------===//

#ifndef FTC_PASSES_PASSES_TD
#define FTC_PASSES_PASSES_TD

include "passes/import/Passes.td"
include "passes/specialize/Passes.td"
include "passes/differentiate/Passes.td"
include "passes/partition/Passes.td"
include "passes/recompute/Passes.td"
include "passes/fuse/Passes.td"
include "passes/plan/Passes.td"
include "passes/emit/Passes.td"

def CheckLegalityPass : Ftc_Pass<"check-legality",
    "Fails unless a phase, and each before it, has kept its promise"> {
  let options = [
    Option<"phase", "phase", "std::string", "", "The phase that has just run">
  ];
}

#endif // FTC_PASSES_PASSES_TD
