ftc_tablegen(Passes.td Passes.h.inc -gen-pass-decls)

ftc_library(ftc_passes MLIR LINK ftc_dialects SOURCES
  CheckLegality.cpp
  Pipeline.cpp
  PlanDocument.cpp
  Utilities.cpp
  autodiff/Differentiate.cpp
  autodiff/LowerLoss.cpp
  autodiff/LowerOptimizer.cpp
  autodiff/Tape.cpp
  cpu/Code.cpp
  cpu/EmitAttention.cpp
  cpu/EmitFusedOps.cpp
  cpu/EmitKernels.cpp
  cpu/EmitPointwise.cpp
  cpu/EmitScatter.cpp
  cpu/Evaluator.cpp
  cpu/KernelFrame.cpp
  cpu/LowerToLLVM.cpp
  cpu/Object.cpp
  cpu/Target.cpp
  cpu/Tiles.cpp
  fusion/ChunkRows.cpp
  fusion/FormProducts.cpp
  fusion/Fuse.cpp
  import/OutlineBlocks.cpp
  import/SplitTerms.cpp
  memory/OutlineKernels.cpp
  memory/Placement.cpp
  memory/Plan.cpp
  memory/Recompute.cpp
  precision/CopyWeights.cpp
  precision/MixPrecision.cpp
  precision/ScaleLoss.cpp
  specialize/BindBounds.cpp
  specialize/Decompose.cpp
  specialize/HoistSelection.cpp
  specialize/Simplify.cpp)

add_subdirectory(cuda)
