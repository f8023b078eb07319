//===- Compilation.cpp - One recipe, on its way to a trainer --------------===//

#include "tools/ftc/Compilation.h"

#include "dialects/model/Declarations.h"
#include "passes/Utilities.h"
#include "passes/emit/PlanDocument.h"
#include "passes/fuse/Boundaries.h"
#include "passes/inspect/FusionReport.h"
#include "passes/inspect/LayerGraph.h"
#include "runtime/core/plan/Plan.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "support/Suggest.h"
#include "support/Units.h"
#include "tools/ftc/Installation.h"
#include "tools/ftc/Link.h"
#include "tools/ftc/Reproducer.h"

#include "mlir/IR/Verifier.h"
#include "support/StrayBytes.h"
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
  if (!options.dumpFolder.empty())
    dumps.emplace(options.dumpFolder);
  if (!options.compileTo.empty() && !findPhase(options.compileTo)) {
    std::vector<std::string> names;
    for (const Phase &phase : getPhases())
      names.push_back(phase.name.str());
    refuse("--compile-to {}: the phases are {}", options.compileTo,
           quotedList(names));
  }
  if (!options.compileFrom.empty())
    readResumedFile();
}

void Compilation::readResumedFile() {
  resumed = PhaseFile::read(options.compileFrom, context);
  auto isDone = [&](StringRef phase) {
    return findPhase(phase).value_or(getPhases().size()) < resumed->phasesDone;
  };
  if (isDone(options.compileTo))
    refuse("--compile-to {}: {} is already past that phase. Name a later one",
           options.compileTo, options.compileFrom.string());
  if (options.explainsFusion && isDone("fuse"))
    refuse("--explain-fusion: {} is already fused. Go on from an earlier phase",
           options.compileFrom.string());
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

namespace {
struct Complaints {
  std::string text;
  bool blameRecipe = false;
};
} // namespace

/// Runs `work`, and gives what it reported if it failed.
static std::optional<Complaints>
collectComplaints(MLIRContext &context, function_ref<LogicalResult()> work) {
  Complaints complaints;
  llvm::raw_string_ostream stream(complaints.text);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context, stream);
  ScopedDiagnosticHandler observer(&context, [&](Diagnostic &diagnostic) {
    complaints.blameRecipe |= isRecipeError(diagnostic);
    return failure();
  });
  if (failed(work()))
    return complaints;
  // A plugin may have left remarks.
  llvm::errs() << complaints.text;
  return std::nullopt;
}

std::string Compilation::blameFailure() const {
  if (resumed && !isTrial)
    return fmt::format("An edit to {} may be the cause",
                       options.compileFrom.string());
  if (!options.patterns.empty() || !options.plugins.empty())
    return "This is a bug in a pattern, a plugin or ftc, not in the recipe";
  return "This is a bug in ftc, not in the recipe. -O0 may avoid it";
}

void Compilation::runPhase(const Phase &phase, ModuleOp subject,
                           Reproducer &reproducer) {
  PassManager passes(&context);
  phase.addPasses(passes, shape);
  reproducer.stage = "the phase " + phase.name.str();
  // Once a phase is enough here. A reproducer checks after every pass.
  passes.enableVerifier(false);
  std::optional<Complaints> complaints = collectComplaints(context, [&] {
    return failure(failed(passes.run(subject)) || failed(verify(subject)));
  });
  if (!complaints)
    return;
  if (complaints->blameRecipe)
    refuse("{}", StringRef(complaints->text).rtrim().str());
  if (resumed && !isTrial)
    refuse("{}{}", complaints->text, blameFailure());
  fail("{}{}\n{}", complaints->text, blameFailure(), reproducer.write());
}

void Compilation::runPhases(ModuleOp input, ArrayRef<Phase> phases) {
  shape.extensions = &extensions;
  module = input.clone();
  Reproducer reproducer(input, phases, shape);
  reproducer.blame = blameFailure();
  for (const Phase &phase : phases) {
    // The reasons go into a copy, and so into no dump.
    if (!isTrial && options.explainsFusion && phase.name == "fuse") {
      OwningOpRef<ModuleOp> copy = module->clone();
      (*copy)->setAttr(explainAttrName, UnitAttr::get(&context));
      runPhase(phase, *copy, reproducer);
      fusionReport = explainFusion(*copy);
    }
    runPhase(phase, *module, reproducer);
    if (!isTrial)
      showPhase(phase);
  }
}

std::string Compilation::describeShape() const {
  return fmt::format(
      "{}, {}, -O{:d}, {}, {} to a pass, {} keys", shape.target,
      shape.precision, shape.optimized,
      formatCount(recipe.settings.getInteger("sharding.ranks"), "rank"),
      shape.tokens, shape.getKeys());
}

void Compilation::showPhase(const Phase &phase) {
  bool isLast = phase.name == options.compileTo;
  if (!dumps && !isLast)
    return;
  std::string text =
      PhaseFile::print(*module, phase, describeShape(), recipe.settings);
  if (dumps) {
    size_t number = &phase - getPhases().data() + 1;
    dumps->write(number, phase.name.str() + ".mlir", text);
    if (phase.name == "fuse")
      dumps->write(number, "layer.dot", drawLayer(*module));
  }
  if (isLast)
    stoppedText = std::move(text);
}

OwningOpRef<ModuleOp> Compilation::resume(ModuleOp own) {
  if (resumed->compiledFor != describeShape())
    refuse("--compile-from {}: it is for {}, and this command for {}. Give the "
           "recipe and the flags that it was written with",
           options.compileFrom.string(), resumed->compiledFor, describeShape());
  for (UserPattern &pattern : extensions.patterns)
    pattern.firings.clear();
  for (PluginPass &pass : extensions.passes)
    pass.firings.clear();
  ArrayRef<Phase> phases = getPhases().drop_back();
  runPhases(*resumed->module,
            phases.drop_front(std::min(resumed->phasesDone, phases.size())));
  resumed->requireSameWeights(*module, own);
  resumed->requireSameSettings(recipe.settings);
  return std::move(module);
}

void Compilation::plan() {
  if (auto complaints =
          collectComplaints(context, [&] { return verify(*recipe.module); }))
    fail("{}This is a bug in ftc, not in the recipe", complaints->text);
  fitMemory();
  llvm::errs() << extensions.describeFirings();
  (llvm::outs() << fusionReport).flush();
}

std::vector<std::string> Compilation::listMetrics() const {
  std::vector<std::string> names;
  for (auto variable : module.get().getOps<model::VariableOp>())
    if (variable.getRole() == model::Role::Metric)
      names.push_back(variable.getSymName().split('/').second.str());
  return names;
}

void Compilation::emit() {
  if (resumed && resumed->phasesDone == getPhases().size())
    return;
  OwningOpRef<ModuleOp> planned = std::move(module);
  runPhases(*planned, getPhases().take_back());
}

void Compilation::writePhase(const std::filesystem::path &path) {
  plan();
  if (options.compileTo == getPhases().back().name)
    emit();
  createFolders(std::filesystem::absolute(path).parent_path());
  replaceFile(path, stoppedText);
}

std::string Compilation::buildObject(const Json &recipeDocument) {
  emit();
  Reproducer reproducer(*module, {}, shape);
  reproducer.stage = "code generation";
  reproducer.blame = blameFailure();
  std::vector<CountInfo> counts;
  for (auto [name, kind] : model::getCounts(*module))
    counts.push_back(
        {std::string(name), kind,
         kind == CountKind::Repetition ? shape.getKeys() : shape.tokens});
  Plan plan = describePlan(*module, std::move(counts));
  plan.target = options.target;
  plan.recompute = memoryReport["chosen"]["recompute"];
  plan.optimized = shape.optimized;

  CodeTarget::Dump dumpCode;
  if (dumps)
    dumpCode = [&](const std::string &name, const std::string &text) {
      dumps->write(getPhases().size() + 1, name, text);
    };
  return target->buildObject(*module, recipeDocument, std::move(plan),
                             dumpCode);
}

void Compilation::writeTrainer(const std::filesystem::path &path) {
  plan();
  linkTrainer(buildObject(recipe.document), options.target, path,
              Installation::get().listLibraryFolders());
}

std::string Compilation::getFingerprint() const {
  // The build relinks ftc whenever it changes the runtime.
  auto built = std::filesystem::last_write_time(Installation::get().program);
  return hashBytes(
      escapeBytes(Json{toText(*recipe.module),
                       resumed ? hashBytes(readBytes(options.compileFrom)) : "",
                       recipe.document, target->identify(), options.optimized,
                       target->getDeviceBytes().value_or(0),
                       extensions.fingerprint,
                       Installation::get().program.string(),
                       built.time_since_epoch().count()})
          .dump());
}

} // namespace ftc
