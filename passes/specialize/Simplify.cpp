//===- Simplify.cpp - Identities that don't change rounding ---------------===//

#include "passes/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace ftc {
#define GEN_PASS_DEF_MODELSIMPLIFYPASS
#include "passes/Passes.h.inc"

namespace {
struct ModelSimplifyPass : impl::ModelSimplifyPassBase<ModelSimplifyPass> {
  void runOnOperation() override {
    // MLIR's canonicalizer would gather the patterns of every loaded dialect.
    MLIRContext *context = &getContext();
    Dialect *dialect = context->getLoadedDialect<model::ModelDialect>();
    RewritePatternSet patterns(context);
    dialect->getCanonicalizationPatterns(patterns);
    for (RegisteredOperationName op :
         context->getRegisteredOperationsByDialect(dialect->getNamespace()))
      op.getCanonicalizationPatterns(patterns, context);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
  }
};
} // namespace
} // namespace ftc
