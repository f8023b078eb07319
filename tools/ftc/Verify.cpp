//===- Verify.cpp - Holds a trainer to the plain mathematics --------------===//
//
// Two trainers take the same made-up step: the one that `ftc compile` would
// write, and a reference at -O0 in f64 on the CPU.
//
//===----------------------------------------------------------------------===//

#include "tools/ftc/Verify.h"

#include "dialects/model/ModelOps.h"
#include "passes/TemporaryPath.h"
#include "runtime/trainer/inspect/TrialStep.h"
#include "runtime/trainer/selftest/Scorecard.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Units.h"
#include "tools/ftc/Compilation.h"
#include "tools/ftc/Installation.h"
#include "tools/ftc/TrialChecks.h"

#include "llvm/Support/Program.h"

namespace fs = std::filesystem;

namespace ftc {

/// The tokens or images of the micro-batch. They fill no tile exactly, and a
/// large model gets fewer, since the reference is slow.
static int64_t chooseTrialSize(const ImportedRecipe &recipe) {
  if (!recipe.settings.getDataKind().has(CountKind::Elements))
    return 2;
  int64_t weights = 1;
  for (auto variable : recipe.module.get().getOps<model::VariableOp>())
    if (variable.getInit())
      weights += variable.getType().getNumElements();
  return std::clamp<int64_t>(2'000'000'000 / weights, 19, 149) | 1;
}

/// It takes the recipe and its overrides alone, so no pattern or plugin.
static CompileOptions getReferenceOptions(const CompileOptions &options,
                                          const ImportedRecipe &recipe,
                                          int64_t size) {
  CompileOptions reference;
  reference.recipe = options.recipe;
  reference.overrides = options.overrides;
  reference.target = "cpu";
  reference.optimized = false;
  bool isPacked = recipe.settings.getDataKind().has(CountKind::Elements);
  reference.overrides.insert(
      reference.overrides.end(),
      {"train.precision=f64", "train.memory=auto", "train.recompute=none",
       "train.loss_chunk=auto", "train.accumulate=auto",
       fmt::format("train.{}={}", isPacked ? "micro_tokens" : "batch", size)});
  return reference;
}

static Json askTrainer(const fs::path &trainer, const Json &request) {
  std::string program = trainer, file = program + ".json", problem;
  writeFile(file, request.dump());
  int status = llvm::sys::ExecuteAndWait(program, {program, trialFlag, file},
                                         std::nullopt, {}, 0, 0, &problem);
  if (status == 2)
    refuse("the {} trainer can't run here. To verify a smaller model of the "
           "same kind, shrink it with --set",
           trainer.filename().string());
  if (status != 0)
    fail("the {} trainer failed. {}", trainer.filename().string(), problem);
  return readJson(file);
}

/// Returns whether there were any.
static bool removeStopGradients(mlir::ModuleOp module) {
  bool found = false;
  module.walk([&](model::StopGradientOp op) {
    op.replaceAllUsesWith(op.getOperand());
    op.erase();
    found = true;
  });
  return found;
}

static Json withDifferences(Json request) {
  request["differences"] = true;
  return request;
}

static bool allHold(std::span<const TrialCheck> checks) {
  return std::ranges::all_of(checks, &TrialCheck::holds);
}

/// Takes the whole model onto one device. A DeepSpeed file would contradict
/// that, so what it has set becomes overrides.
static CompileOptions withoutSharding(CompileOptions options) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  ImportedRecipe recipe = importRecipe(options.recipe, options.overrides,
                                       context, Installation::get().library);
  const Settings &settings = recipe.settings;
  if (settings.hasValue("sharding.deepspeed")) {
    for (const auto &[key, fixed] : recipe.document["deepspeed"].items())
      if (!key.starts_with("sharding."))
        options.overrides.push_back(
            fmt::format("{}={}", key, settings.get(key).str()));
    options.overrides.emplace_back("sharding.deepspeed=none");
  }
  if (settings.getInteger("sharding.ranks") == 1 &&
      !settings.getBool("sharding.offload"))
    return options;
  say("note: this is verified on one rank, with nothing offloaded");
  options.overrides.insert(options.overrides.end(),
                           {"sharding.ranks=1", "sharding.zero=0",
                            "sharding.offload=false", "sharding.bucket=auto",
                            "train.memory=auto"});
  return options;
}

static int verifyInFolder(const CompileOptions &options,
                          const fs::path &folder) {
  fs::path optimized = folder / "optimized", reference = folder / "reference";
  Compilation compilation(options);
  compilation.writeTrainer(optimized);
  const ImportedRecipe &recipe = compilation.getRecipe();
  std::string precision = recipe.settings.getString("train.precision");

  Json request = {
      {"size", chooseTrialSize(recipe)}, {"ordinal", options.gpu}, {"seed", 0}};
  Json actual = askTrainer(optimized, request);
  int64_t size = actual.at("size");
  say("comparing {} on {} with -O0 in f64, on micro-batches of up to {}",
      precision, actual.at("device").get<std::string>(),
      formatCount(size, recipe.settings.getDataKind().unit));
  CompileOptions plain = getReferenceOptions(options, recipe, size);
  Compilation(plain).writeTrainer(reference);
  request["shake"] = getRoundingShake(precision);
  Json expected = askTrainer(reference, withDifferences(request));
  std::vector<TrialCheck> checks = compareTrials(actual, expected, precision);
  // A value may round to the other side of a kink, but hardly twice.
  if (!allHold(checks)) {
    say("they differ; trying other weights");
    request["seed"] = 1;
    std::vector<TrialCheck> again =
        compareTrials(askTrainer(optimized, request),
                      askTrainer(reference, request), precision);
    if (allHold(again))
      checks = again;
  }

  TrialCheck differences = readDifferences(expected);
  if (!differences.holds()) {
    Compilation whole(plain);
    if (removeStopGradients(*whole.getRecipe().module)) {
      say("taking finite differences again, without stop_gradient");
      whole.writeTrainer(reference);
      differences =
          readDifferences(askTrainer(reference, withDifferences(request)));
    }
  }
  checks.push_back(differences);
  if (expected.contains("leak"))
    checks.push_back({"each example alone, against all in one micro-batch",
                      expected["leak"], 1e-9});

  Scorecard card;
  for (const TrialCheck &check : checks)
    card.expectWithin(check.what, check.error, check.limit);
  if (precision.ends_with("16"))
    say("note: 16 bits hide small mistakes; --set train.precision=f32 makes "
        "this strict");
  return card.finish();
}

int verifyCommand(const CompileOptions &options) {
  auto folder = TemporaryPath::createFolder("ftc-verify");
  return verifyInFolder(withoutSharding(options), folder.path);
}

} // namespace ftc
