//===- Compilation.cpp - One recipe, on its way to a trainer --------------===//

#include "tools/ftc/Compilation.h"

#include "passes/PlanDocument.h"
#include "passes/Utilities.h"

#include "support/Error.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "tools/ftc/Installation.h"
#include "tools/ftc/Link.h"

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
      extensions(Extensions::load(
          options.patterns, options.plugins,
          {Installation::get().patternCompiler, Installation::get().headers})),
      context(getRegistry(), MLIRContext::Threading::DISABLED),
      recipe(readRecipe(options.overrides)) {
  for (const std::string &note : recipe.notes)
    llvm::errs() << "note: " << note << "\n";
}

ImportedRecipe Compilation::readRecipe(std::span<const std::string> overrides) {
  ImportedRecipe imported = importRecipe(options.recipe, overrides, context,
                                         Installation::get().library);
  if (!imported.settings.hasValue("train.precision")) {
    imported.settings.set("train.precision=" + target->getDefaults().precision);
    imported.document["settings"] = imported.settings.toJson();
  }
  return imported;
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
  if (succeeded(work())) {
    // A plugin may have left remarks.
    llvm::errs() << messages;
    return;
  }
  if (blamesRecipe)
    refuse("{}", StringRef(messages).rtrim().str());
  fail("{}This is a bug in ftc, not in the recipe. -O0 may avoid it", messages);
}

void Compilation::runPhases(ArrayRef<Phase> phases) {
  shape.extensions = &extensions;
  for (const Phase &phase : phases) {
    PassManager passes(&context);
    phase.addPasses(passes, shape);
    throwingDiagnostics(context, [&] { return passes.run(*module); });
    if (!options.dumpFolder.empty() && !isTrial)
      dump(std::format("{}-{}.mlir", &phase - getPhases().data() + 1,
                       phase.name.str()),
           toText(*module));
  }
}

void Compilation::plan() {
  throwingDiagnostics(context, [&] { return verify(*recipe.module); });
  fitMemory();
  llvm::errs() << extensions.describeFirings();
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
  document["recompute"] = memoryReport["chosen"]["recompute"];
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
  return hashBytes(
      Json{toText(*recipe.module), recipe.document, target->identify(),
           options.optimized, target->getDeviceBytes().value_or(0),
           extensions.fingerprint, Installation::get().program.string(),
           built.time_since_epoch().count()}
          .dump());
}

} // namespace ftc
