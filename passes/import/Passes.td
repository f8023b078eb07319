//===- Passes.td - From a traced recipe to functions ----------------------===//

#ifndef FTC_PASSES_IMPORT_PASSES_TD
#define FTC_PASSES_IMPORT_PASSES_TD

include "passes/PassBase.td"

def LossSplitTermsPass : Ftc_Pass<"loss-split-terms",
    "Makes each reported or minimized value add up over micro-batches"> {
  let description = [{
    A sum over the batch is only partial in one micro-batch, so it may be added
    to and scaled, and anything else is an error. A term that doesn't depend on
    the batch is scaled by the micro-batch's share of the step's examples.
  }];
}

def ModelNarrowBasePass : Ftc_Pass<"model-narrow-base",
    "Chooses 16-bit storage for the matrices beneath an adapter"> {
  let options = [
    Option<"type", "type", "std::string", "\"bf16\"", "bf16 or f16">
  ];
}

def ExecLowerStoragePass : Ftc_Pass<"exec-lower-storage",
    "Gives a weight the type that it is stored in, and decodes it at each use">;

def ModelOutlineBlocksPass : Ftc_Pass<"model-outline-blocks",
    "Turns the instances of a repeated layer into calls of one function">;

#endif // FTC_PASSES_IMPORT_PASSES_TD
