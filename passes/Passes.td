//===- Passes.td - Every pass, in the order of the pipeline ---------------===//

#ifndef FTC_PASSES_PASSES_TD
#define FTC_PASSES_PASSES_TD

include "mlir/Pass/PassBase.td"

class Ftc_Pass<string flag, string about> : Pass<flag, "::mlir::ModuleOp"> {
  let summary = about;
  let dependentDialects = ["::ftc::exec::ExecDialect",
                           "::ftc::loss::LossDialect",
                           "::ftc::model::ModelDialect",
                           "::mlir::func::FuncDialect"];
}

def LossSplitTermsPass : Ftc_Pass<"loss-split-terms",
    "Makes each reported or minimized value add up over a step's passes"> {
  let description = [{
    A sum over the batch is only partial in one pass, so it may be added to and
    scaled, and anything else is an error. A term that doesn't depend on the
    batch is scaled by the pass's share of the step's examples.
  }];
}

def ModelNarrowBasePass : Ftc_Pass<"model-narrow-base",
    "Stores the matrices beneath an adapter in 16 bits"> {
  let options = [
    Option<"type", "type", "std::string", "\"bf16\"", "bf16 or f16">
  ];
}

def ModelOutlineBlocksPass : Ftc_Pass<"model-outline-blocks",
    "Turns the instances of a repeated layer into calls of one function">;

def ModelBindBoundsPass : Ftc_Pass<"model-bind-bounds",
    "Gives every dynamic axis its bound"> {
  let options = [
    Option<"tokens", "tokens", "int64_t", "1024", "The most tokens in a pass">,
    Option<"keys", "keys", "int64_t", "4096",
           "The most keys that a pass attends to, where they lie apart">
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

def LossScalePass : Ftc_Pass<"loss-scale",
    "Multiplies the loss by `step/loss_scale`, and has the optimizer undo that">;

def ModelDifferentiatePass : Ftc_Pass<"model-differentiate",
    "Replaces `loss.minimize` with ops that add to the gradients"> {
  let description = [{
    A call gets one backward function for all instances that need the same
    gradients. It takes the forward arguments, and recomputes what it needs.
  }];
}

def LossLowerPass : Ftc_Pass<"loss-lower",
    "Turns reports and totals into variables, and composites into primitives">;

def ModelMixPrecisionPass : Ftc_Pass<"model-mix-precision",
    "Gives products over the batch 16-bit operands and results"> {
  let options = [
    Option<"type", "type", "std::string", "\"bf16\"", "bf16 or f16">,
    Option<"attention", "attention", "bool", "false", "Narrow attention too">,
    Option<"accumulate", "accumulate", "bool", "false",
           "Let a product add to another's 16-bit result">
  ];
}

def ModelCopyWeightsPass : Ftc_Pass<"model-copy-weights",
    "Reads a 16-bit copy of a parameter wherever it would be narrowed"> {
  let description = [{
    The function `prepare` makes the copies, and the update keeps them current.
  }];
}

def ShardingPartitionPass : Ftc_Pass<"sharding-partition",
    "Gives variables their shapes on one rank, and adds the collectives"> {
  let description = [{
    A weight is split along its first axis, so the optimizer's rule runs on a
    shard. A sum or maximum over that axis gets a collective. A rule that mixes
    rows in another way keeps its weights whole.
  }];
  let dependentDialects = ["::ftc::sharding::ShardingDialect"];
}

def OptimizerLowerPass : Ftc_Pass<"optimizer-lower",
    "Joins clipping, the rule and the clearing of a gradient in one function">;

def ShardingOffloadPass : Ftc_Pass<"sharding-offload",
    "Moves master weights, optimizer state and their update to the host">;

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

def ExecChunkRowsPass : Ftc_Pass<"exec-chunk-rows",
    "Computes very wide tensors, such as logits, a few rows at a time"> {
  let description = [{
    The forward and backward work on a chunk runs in one sweep. If the gradient
    needs a result from across rows, a second sweep recomputes the chunk.
  }];
  let options = [
    Option<"rows", "rows", "int64_t", "0",
           "Trained rows in a chunk, or 0 to choose by size">,
    Option<"bytes", "bytes", "int64_t", "128 << 20", "The size to choose by">
  ];
}

def CpuUngroupAttentionPass : Ftc_Pass<"cpu-ungroup-attention",
    "Gives each head its own keys and values in the backward pass"> {
  let description = [{
    Heads that add to the same key's gradient must take turns, so one long
    example would keep only as many threads busy as there are key heads. The
    copies are short-lived, and a sum joins their gradients.
  }];
}

def ExecFormProductsPass : Ftc_Pass<"exec-form-products",
    "Gives matrix products to the library, with the additions that follow">;

def ExecFusePass : Ftc_Pass<"exec-fuse", "Groups the other ops into kernels"> {
  let options = [
    Option<"separate", "separate", "bool", "false", "Give each op its own kernel">,
    Option<"parts", "parts", "int64_t", "64",
           "The most work items that share a sum over rows">
  ];
}

def ShardingSchedulePass : Ftc_Pass<"sharding-schedule",
    "Joins collectives in buckets, and overlaps each with other work"> {
  let description = [{
    Weights are gathered a bucket before they are needed, and again for the
    backward pass. Gradients are reduced while the next bucket's are computed.
  }];
}

def ExecOutlineKernelsPass : Ftc_Pass<"exec-outline-kernels",
    "Names each distinct fusion once, as a kernel">;

def ExecPlanPass : Ftc_Pass<"exec-plan",
    "Orders the launches, and gives every tensor an offset in one arena"> {
  let options = [
    Option<"alignment", "alignment", "int64_t", "64", "Of each offset, in bytes">
  ];
}

def CpuEmitKernelsPass : Ftc_Pass<"cpu-emit-kernels",
    "Turns each kernel into a function of loops over vectors"> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::func::FuncDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
  let options = [
    Option<"vectorBits", "vector-bits", "int64_t", "256",
           "The width of a vector register">,
    Option<"hostOnly", "host-only", "bool", "false",
           "Leave the others to a GPU">
  ];
}

def CudaEmitKernelsPass : Ftc_Pass<"cuda-emit-kernels",
    "Turns each fused kernel into the function that one GPU thread runs"> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::func::FuncDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def CheckLegalityPass : Ftc_Pass<"check-legality",
    "Fails if an op is left that a phase should have removed"> {
  let options = [
    Option<"phase", "phase", "std::string", "", "The phase that has just run">,
    ListOption<"illegal", "illegal", "std::string", "Names of ops and dialects">
  ];
}

#endif // FTC_PASSES_PASSES_TD
