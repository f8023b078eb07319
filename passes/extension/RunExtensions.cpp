//===- RunExtensions.cpp - The pass that stands at each hook --------------===//

#include "passes/Passes.h"
#include "passes/Utilities.h"
#include "passes/extension/Extensions.h"
#include "support/Suggest.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace ftc {

/// Counts the functions that `change` edits, adds or removes.
static int64_t countChangedFunctions(ModuleOp module,
                                     function_ref<void()> change) {
  DenseMap<StringAttr, OperationFingerPrint> before;
  for (auto function : module.getOps<func::FuncOp>())
    before.try_emplace(function.getSymNameAttr(), function);
  change();
  int64_t changed = 0;
  for (auto function : module.getOps<func::FuncOp>()) {
    auto old = before.find(function.getSymNameAttr());
    changed +=
        old == before.end() || old->second != OperationFingerPrint(function);
    before.erase(function.getSymNameAttr());
  }
  return changed + before.size();
}

namespace {
struct RunExtensionsPass
    : PassWrapper<RunExtensionsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RunExtensionsPass)

  RunExtensionsPass(Extensions &extensions, const std::string &where)
      : extensions(extensions) {
    hook = where;
  }
  RunExtensionsPass(const RunExtensionsPass &other)
      : PassWrapper(other), extensions(other.extensions) {}

  StringRef getArgument() const override { return "run-extensions"; }
  StringRef getDescription() const override {
    return "Runs what --patterns and --load-pass-plugin have for one hook";
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    registerPatternDialects(registry);
    createModelSimplifyPass()->getDependentDialects(registry);
    for (const PluginPass &pass : extensions.passes)
      pass.create()->getDependentDialects(registry);
  }

  void runOnOperation() override {
    if (failed(runAll()))
      signalPassFailure();
  }

  LogicalResult runAll();
  LogicalResult runPluginPass(PluginPass &pass);

  Extensions &extensions;
  Option<std::string> hook{
      *this, "hook",
      llvm::cl::desc("before-differentiate, after-differentiate or "
                     "before-fuse")};
};
} // namespace

LogicalResult RunExtensionsPass::runPluginPass(PluginPass &pass) {
  OpPassManager alone(ModuleOp::getOperationName(),
                      OpPassManager::Nesting::Implicit);
  alone.addPass(pass.create());
  bool isValid = false;
  pass.firings[hook] = countChangedFunctions(getOperation(), [&] {
    isValid = succeeded(runPipeline(alone, getOperation())) &&
              succeeded(verify(getOperation()));
  });
  if (isValid)
    return success();
  return emitRecipeError(getOperation().getLoc())
         << pass.title << " failed or left invalid IR at " << hook.getValue();
}

LogicalResult RunExtensionsPass::runAll() {
  ModuleOp module = getOperation();
  if (!llvm::is_contained(hookNames, hook.getValue()))
    return emitError(module.getLoc())
           << "there is no hook '" << hook.getValue() << "'; the hooks are "
           << quotedList(hookNames);

  if (!extensions.patterns.empty() &&
      failed(applyPatterns(module, extensions.patterns, hook)))
    return failure();
  int64_t changes = 0;
  for (UserPattern &pattern : extensions.patterns)
    changes += pattern.firings[hook];
  for (PluginPass &pass : extensions.passes) {
    if (pass.hook != hook.getValue())
      continue;
    if (failed(runPluginPass(pass)))
      return failure();
    changes += pass.firings[hook];
  }
  if (changes == 0)
    return success();

  OpPassManager cleanUp(ModuleOp::getOperationName());
  cleanUp.addPass(createSymbolDCEPass());
  cleanUp.addPass(createModelSimplifyPass());
  return runPipeline(cleanUp, module);
}

std::unique_ptr<Pass> createRunExtensionsPass(Extensions &extensions,
                                              const std::string &hook) {
  return std::make_unique<RunExtensionsPass>(extensions, hook);
}

} // namespace ftc
