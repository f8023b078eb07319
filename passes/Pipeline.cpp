//===- Pipeline.cpp - The phases, and the passes in each ------------------===//

#include "passes/Pipeline.h"

#include "dialects/optimizer/OptimizerOps.h"
#include "passes/Passes.h"
#include "passes/cpu/Object.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace ftc {
namespace generated {
#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"
} // namespace generated

static void addImport(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createLossSplitTermsPass());
  passes.addPass(createModelOutlineBlocksPass());
}

static void addSpecialize(OpPassManager &passes,
                          const PipelineOptions &options) {
  passes.addPass(createModelBindBoundsPass({options.tokens}));
  if (!options.optimized)
    passes.addPass(createModelDecomposePass());
  passes.addPass(createModelSimplifyPass());
  if (options.optimized)
    passes.addPass(createModelHoistSelectionPass());
}

static void addDifferentiate(OpPassManager &passes, const PipelineOptions &options) {
  if (options.precision == "f16")
    passes.addPass(createLossScalePass());
  passes.addPass(createModelDifferentiatePass());
  passes.addPass(createLossLowerPass());
  if (options.precision.ends_with("f16")) {
    passes.addPass(createModelMixPrecisionPass({.type = options.precision}));
    passes.addPass(createModelSimplifyPass());
    passes.addPass(createModelCopyWeightsPass());
  }
  passes.addPass(createOptimizerLowerPass());
  passes.addPass(createSymbolDCEPass());
  passes.addPass(createModelSimplifyPass());
}

static void addRecompute(OpPassManager &passes,
                         const PipelineOptions &options) {
  passes.addPass(createModelRecomputePass({options.recomputeAll}));
  passes.addPass(createSymbolDCEPass());
  passes.addPass(createModelSimplifyPass());
}

static void addFuse(OpPassManager &passes, const PipelineOptions &options) {
  if (options.optimized || options.lossChunk)
    passes.addPass(createExecChunkRowsPass({options.lossChunk}));
  passes.addPass(createExecFormProductsPass());
  passes.addPass(createExecFusePass({.separate = !options.optimized}));
}

static void addPlan(OpPassManager &passes, const PipelineOptions &) {
  passes.addPass(createExecOutlineKernelsPass());
  passes.addPass(createExecPlanPass());
}

static void addEmit(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createCpuEmitKernelsPass({options.vectorBits}));
  passes.addNestedPass<ModuleOp>(createCanonicalizerPass());
  passes.addNestedPass<ModuleOp>(createCSEPass());
}

ArrayRef<Phase> getPhases() {
  static const std::array<Phase, 7> phases{{
      {"import", addImport, {"model.block"}},
      {"specialize", addSpecialize, {}},
      {"differentiate",
       addDifferentiate,
       {"loss", "optimizer", "model.stop_gradient"}},
      {"recompute", addRecompute, {}},
      {"fuse", addFuse, {}},
      {"plan",
       addPlan,
       {"func.call", "exec.fusion", "exec.dispatch", "exec.product",
        "model.read", "model.write"}},
      {"emit", addEmit, {}},
  }};
  return phases;
}

void Phase::addPasses(OpPassManager &passes,
                      const PipelineOptions &options) const {
  addOwnPasses(passes, options);
  CheckLegalityPassOptions check{.phase = name.str()};
  for (const Phase &phase : ArrayRef(getPhases().begin(), this + 1))
    for (StringRef illegal : phase.removes)
      check.illegal.push_back(illegal.str());
  passes.addPass(createCheckLegalityPass(check));
}

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<model::ModelDialect, loss::LossDialect,
              optimizer::OptimizerDialect, exec::ExecDialect, func::FuncDialect,
              arith::ArithDialect, math::MathDialect, memref::MemRefDialect,
              scf::SCFDialect, vector::VectorDialect>();
  cpu::registerLLVMTranslation(registry);
}

namespace {
struct PipelineFlags : PassPipelineOptions<PipelineFlags> {
  Option<int64_t> tokens{*this, "tokens", llvm::cl::init(1024),
                         llvm::cl::desc("The most tokens in a pass")};
};
} // namespace

void registerPasses() {
  generated::registerPasses();
  registerCSEPass();
  registerSymbolDCEPass();
  PassPipelineRegistration<PipelineFlags>(
      "ftc-pipeline", "Every phase, from an imported recipe to vector code",
      [](OpPassManager &passes, const PipelineFlags &flags) {
        for (const Phase &phase : getPhases())
          phase.addPasses(passes, {.tokens = flags.tokens});
      });
}

} // namespace ftc
