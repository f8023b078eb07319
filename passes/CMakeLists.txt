ftc_tablegen(Passes.td Passes.h.inc -gen-pass-decls)

add_subdirectory(cuda)

ftc_library(ftc_passes MLIR LINK ftc_dialects ftc_cuda_text ftc_support SOURCES
  CheckLegality.cpp
  Pipeline.cpp
  PlanDocument.cpp
  Utilities.cpp
  autodiff/Differentiate.cpp
  autodiff/LowerLoss.cpp
  autodiff/LowerOptimizer.cpp
  autodiff/Tape.cpp
  codegen/Code.cpp
  codegen/EmitPointwise.cpp
  codegen/Evaluator.cpp
  codegen/KernelFrame.cpp
  codegen/StageEmitter.cpp
  cpu/EmitAttention.cpp
  cpu/EmitFusedOps.cpp
  cpu/EmitKernels.cpp
  cpu/EmitScatter.cpp
  cpu/LowerToLLVM.cpp
  cpu/Object.cpp
  cpu/Target.cpp
  cpu/Tiles.cpp
  cuda/EmitKernels.cpp
  cuda/Geometry.cpp
  cuda/Printer.cpp
  cuda/Source.cpp
  fusion/ChunkRows.cpp
  fusion/FormProducts.cpp
  fusion/Fuse.cpp
  import/OutlineBlocks.cpp
  import/SplitTerms.cpp
  memory/OutlineKernels.cpp
  memory/Placement.cpp
  memory/Plan.cpp
  memory/Recompute.cpp
  memory/Traffic.cpp
  precision/CopyWeights.cpp
  precision/MixPrecision.cpp
  precision/NarrowBase.cpp
  precision/ScaleLoss.cpp
  specialize/BindBounds.cpp
  specialize/Decompose.cpp
  specialize/HoistSelection.cpp
  specialize/Simplify.cpp)
