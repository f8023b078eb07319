//===- Compilation.cpp - One recipe, on its way to a trainer --------------===//

#include "tools/ftc/Compilation.h"

#include "passes/PlanDocument.h"
#include "passes/Utilities.h"

#include "runtime/logging/Units.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "tools/ftc/Installation.h"
#include "tools/ftc/Link.h"
#include "tools/ftc/PassShape.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace ftc {

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  return registry;
}

Compilation::Compilation(CompileOptions given)
    : options(std::move(given)),
      target(options.target == "cuda" ? createCudaTarget(options)
                                      : createCpuTarget(options)),
      context(getRegistry(), MLIRContext::Threading::DISABLED),
      recipe(importRecipe(options.recipe, options.overrides, context,
                          Installation::get().library)) {
  for (const std::string &note : recipe.notes)
    llvm::errs() << "note: " << note << "\n";
  if (!recipe.settings.hasValue("train.precision")) {
    recipe.settings.set("train.precision=" + target->getDefaults().precision);
    recipe.document["settings"] = recipe.settings.toJson();
  }
}

static std::string toText(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().assumeVerified());
  return text + "\n";
}

void Compilation::dump(const std::string &name, const std::string &text) {
  createFolders(options.dumpFolder);
  writeFile(options.dumpFolder / name, text);
}

/// Runs `work`, and throws what it reports if it fails.
static void throwingDiagnostics(MLIRContext &context,
                                function_ref<LogicalResult()> work) {
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context, stream);
  bool blamesRecipe = false;
  ScopedDiagnosticHandler observer(&context, [&](Diagnostic &diagnostic) {
    blamesRecipe |= isRecipeError(diagnostic);
    return failure();
  });
  if (succeeded(work()))
    return;
  if (blamesRecipe)
    refuse("{}", StringRef(messages).rtrim().str());
  fail("{}This is a bug in ftc, not in the recipe. -O0 may avoid it", messages);
}

void Compilation::runPhases(ArrayRef<Phase> phases) {
  for (const Phase &phase : phases) {
    PassManager passes(&context);
    phase.addPasses(passes, shape);
    throwingDiagnostics(context, [&] { return passes.run(*module); });
    if (!options.dumpFolder.empty())
      dump(std::format("{}-{}.mlir", &phase - getPhases().data() + 1,
                       phase.name.str()),
           toText(*module));
  }
}

void Compilation::plan() {
  throwingDiagnostics(context, [&] { return verify(*recipe.module); });
  MemoryLimit limit = getMemoryLimit(recipe.settings, target->getDeviceBytes());
  PipelineOptions base = target->getDefaults();
  base.precision = recipe.settings.getString("train.precision");
  base.baseType =
      recipe.settings.findString("adapter.base_dtype")
          .value_or(base.precision.ends_with("16")
                        ? base.precision
                        : recipe.document["stored_type"].get<std::string>());
  base.optimized = options.optimized;
  int64_t needed = 0;
  for (const PipelineOptions &candidate :
       listPassShapes(recipe.settings, recipe.document, base)) {
    shape = candidate;
    module = recipe.module->clone();
    runPhases(getPhases().drop_back());
    needed = getArenaBytes(*module) + target->getOverheadBytes(*module);
    if (needed <= limit.bytes)
      return;
  }

  bool hasImages = recipe.document.contains("images");
  std::string problem = std::format(
      "this recipe needs {} MiB with {} {} a pass and recompute = {}",
      llvm::divideCeilSigned(needed, 1 << 20), shape.tokens,
      hasImages ? "images" : "tokens", shape.recomputeAll ? "all" : "none");
  if (limit.isFromRecipe)
    recipe.settings.reject(
        "train.memory",
        std::format("train.memory is too small: {}. Raise it, lower {}, or "
                    "freeze some layers with model.freeze",
                    problem,
                    hasImages ? "data.size or train.batch"
                              : "data.max_length"));
  llvm::errs() << "warning: " << problem << ", and this machine has "
               << formatBytes(limit.bytes) << "\n";
}

void Compilation::writeTrainer(const std::filesystem::path &path) {
  plan();
  runPhases(getPhases().take_back());

  Json document = describePlan(*module);
  document["target"] = options.target;
  for (const char *count : {"tokens", "rows", "examples"})
    document["bounds"][count] = shape.tokens;
  document["bounds"]["keys"] = shape.getKeys();
  if (recipe.document.contains("images"))
    document["bounds"].update({{"tokens", 0}, {"rows", 0}, {"keys", 0}});
  document["recompute"] = shape.recomputeAll ? "all" : "none";
  document["optimized"] = shape.optimized;

  CodeTarget::Dump dumpCode;
  if (!options.dumpFolder.empty())
    dumpCode = [&](const std::string &name, const std::string &text) {
      dump(std::format("{}-{}", getPhases().size() + 1, name), text);
    };
  linkTrainer(target->buildObject(*module, recipe.document, document, dumpCode),
              options.target, path);
}

std::string Compilation::getFingerprint() const {
  // The build relinks ftc whenever it changes the runtime.
  auto built = std::filesystem::last_write_time(Installation::get().program);
  return hashBytes(Json{toText(*recipe.module), recipe.document,
                        target->identify(), options.optimized,
                        target->getDeviceBytes().value_or(0),
                        built.time_since_epoch().count()}
                       .dump());
}

} // namespace ftc
