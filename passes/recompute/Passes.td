//===- Passes.td - What the backward pass is given ------------------------===//

#ifndef FTC_PASSES_RECOMPUTE_PASSES_TD
#define FTC_PASSES_RECOMPUTE_PASSES_TD

include "passes/PassBase.td"

def ModelRecomputePass : Ftc_Pass<"model-recompute",
    "Chooses what a backward function is given and what it recomputes"> {
  let description = [{
    Pointwise work is recomputed, since it often fuses with its user. With
    `save-pointwise`, a result that would be written to memory again is saved.
    Other values are given up one at a time and call by call, those that cost
    the least work for a byte first.
  }];
  let options = [
    Option<"all", "all", "bool", "false", "Save nothing but the arguments">,
    Option<"count", "count", "int64_t", "0", "How many values to give up">,
    Option<"length", "length", "int64_t", "1024",
           "The tokens of an example, which set the cost of attention">,
    Option<"savePointwise", "save-pointwise", "bool", "false",
           "Save the operands of library calls too">
  ];
}

def ModelNarrowCallsPass : Ftc_Pass<"model-narrow-calls",
    "Passes a value to or from a function in 16 bits, where that is exact">;

#endif // FTC_PASSES_RECOMPUTE_PASSES_TD
