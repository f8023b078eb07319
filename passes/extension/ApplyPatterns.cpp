//===- ApplyPatterns.cpp - Runs users' patterns, and checks each rewrite --===//
//
// MLIR's greedy driver can't be stopped at a rewrite that breaks the IR, and
// wouldn't say whose it was. So this one sweeps the module itself.
//
//===----------------------------------------------------------------------===//

#include "passes/Utilities.h"
#include "passes/extension/Natives.h"
#include "passes/extension/PatternFile.h"

#include "mlir/Dialect/PDL/IR/PDL.h"
#include "mlir/Dialect/PDLInterp/IR/PDLInterp.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace ftc {

namespace {
class PatternDriver : RewriterBase::Listener {
public:
  PatternDriver(ModuleOp module, const std::string &hook)
      : module(module), hook(hook), rewriter(module.getContext()) {
    rewriter.setListener(this);
  }

  LogicalResult run(MutableArrayRef<UserPattern> patterns);

private:
  /// Tells the driver which pattern is rewriting.
  struct Signature : PDLPatternConfigBase<Signature> {
    MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Signature)

    Signature(PatternDriver &driver, UserPattern &pattern)
        : driver(driver), pattern(pattern) {}
    void notifyRewriteBegin(PatternRewriter &) override {
      driver.firing = &pattern;
    }

    PatternDriver &driver;
    UserPattern &pattern;
  };

  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    created.insert(op);
  }
  using Listener::notifyOperationReplaced;
  void notifyOperationReplaced(Operation *op, ValueRange values) override;
  void notifyOperationErased(Operation *op) override;

  LogicalResult tryPatterns(PatternApplicator &applicator, Operation *op);
  LogicalResult blame(Location location, const Twine &mistake) const;
  SmallVector<Operation *> listLiveOps();

  ModuleOp module;
  const std::string &hook;
  PatternRewriter rewriter;
  UserPattern *firing = nullptr, *lastFired = nullptr;
  std::string problem;
  SetVector<Operation *> created;
  DenseSet<Operation *> erased;
};
} // namespace

void PatternDriver::notifyOperationReplaced(Operation *op, ValueRange values) {
  auto spellAll = [](TypeRange types) {
    return llvm::join(llvm::map_range(types, spell), ", ");
  };
  if (problem.empty() && !llvm::equal(op->getResultTypes(), values.getTypes()))
    problem = "it replaces " + spellAll(op->getResultTypes()) + " with " +
              spellAll(values.getTypes());
}

void PatternDriver::notifyOperationErased(Operation *op) {
  if (problem.empty() && !op->use_empty())
    problem = "it erases an op that is still used";
  created.remove(op);
  erased.insert(op);
}

LogicalResult PatternDriver::blame(Location location,
                                   const Twine &mistake) const {
  return emitRecipeError(location)
         << (firing ? firing->title : "a pattern") << " is wrong here, at "
         << hook << ": " << mistake;
}

LogicalResult PatternDriver::tryPatterns(PatternApplicator &applicator,
                                         Operation *op) {
  Location location = op->getLoc();
  firing = nullptr;
  created.clear();
  bool fired = succeeded(applicator.matchAndRewrite(op, rewriter));
  if (!problem.empty())
    return blame(location, problem);
  if (!fired)
    return success();
  ++firing->firings[hook];
  lastFired = firing;
  for (Operation *made : created) {
    // Profiles and errors then name one line of the recipe.
    made->setLoc(location);
    if (failed(verify(made)))
      return blame(location, "it makes an invalid op");
  }
  return success();
}

/// Erases the others first, which would spoil `HasOneUse`.
SmallVector<Operation *> PatternDriver::listLiveOps() {
  SmallVector<Operation *> ops;
  for (auto function : module.getOps<func::FuncOp>()) {
    eraseDeadOps(function.front());
    llvm::append_range(ops, llvm::make_pointer_range(function.front()));
  }
  erased.clear();
  return ops;
}

LogicalResult PatternDriver::run(MutableArrayRef<UserPattern> patterns) {
  RewritePatternSet set(module.getContext());
  for (UserPattern &pattern : patterns) {
    pattern.firings[hook] = 0;
    auto pdl = parseSourceString<ModuleOp>(pattern.pdl, module.getContext());
    if (!pdl)
      return failure();
    set.add(PDLPatternModule(std::move(pdl), Signature(*this, pattern)));
  }
  registerNatives(set.getPDLPatterns(), hook, problem);
  FrozenRewritePatternSet frozen(std::move(set));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();

  constexpr int mostSweeps = 200;
  SmallVector<Operation *> ops = listLiveOps();
  const size_t mostOps = 16 * ops.size() + 1024;
  for (int sweep = 0; sweep < mostSweeps && ops.size() <= mostOps; ++sweep) {
    lastFired = nullptr;
    for (Operation *op : ops)
      if (!erased.contains(op) && !isOpTriviallyDead(op) &&
          failed(tryPatterns(applicator, op)))
        return failure();
    if (!lastFired)
      return success();
    ops = listLiveOps();
  }
  return emitRecipeError(module.getLoc())
         << lastFired->title << " never stops firing at " << hook
         << ". Add a constraint, so that no pattern matches what it makes";
}

void registerPatternDialects(DialectRegistry &registry) {
  registry.insert<pdl::PDLDialect, pdl_interp::PDLInterpDialect>();
}

LogicalResult applyPatterns(ModuleOp module,
                            MutableArrayRef<UserPattern> patterns,
                            const std::string &hook) {
  if (failed(PatternDriver(module, hook).run(patterns)))
    return failure();
  if (succeeded(verify(module)))
    return success();
  return emitRecipeError(module.getLoc())
         << "the patterns left invalid IR at " << hook;
}

} // namespace ftc
