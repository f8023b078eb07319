//===- Passes.td - Bounds, and rewrites of the forward pass ---------------===//

#ifndef FTC_PASSES_SPECIALIZE_PASSES_TD
#define FTC_PASSES_SPECIALIZE_PASSES_TD

include "passes/PassBase.td"

def ModelBindBoundsPass : Ftc_Pass<"model-bind-bounds",
    "Gives every dynamic axis its bound"> {
  let options = [
    Option<"tokens", "tokens", "int64_t", "1024",
           "The most tokens in a micro-batch">,
    Option<"keys", "keys", "int64_t", "4096",
           "The most keys that a micro-batch attends to, where they lie apart">
  ];
}

def ModelSimplifyPass : Ftc_Pass<"model-simplify",
    "Applies identities that don't change rounding, then CSE">;

def ModelHoistSelectionPass : Ftc_Pass<"model-hoist-selection",
    "Selects the trained rows before row-wise work instead of after it">;

def ModelDecomposePass : Ftc_Pass<"model-decompose",
    "Writes attention and log-probabilities out in primitives">;

def ModelDecomposeConvolutionsPass : Ftc_Pass<"model-decompose-convolutions",
    "Writes convolutions out as lookups and a sum of products">;

def ModelSplitConcatenationsPass : Ftc_Pass<"model-split-concatenations",
    "Convolves the parts of a concatenation, so that it is never made">;

#endif // FTC_PASSES_SPECIALIZE_PASSES_TD
