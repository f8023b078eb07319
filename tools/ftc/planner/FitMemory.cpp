//===- FitMemory.cpp - Fits a compilation into its memory -----------------===//

#include "passes/partition/Notes.h"
#include "support/Console.h"
#include "support/Units.h"
#include "tools/ftc/Compilation.h"
#include "tools/ftc/planner/PlanReport.h"
#include "tools/ftc/planner/Remedies.h"

using namespace mlir;

namespace ftc {

/// Gives the trainer its planned memory, and the batch that `auto` stands for.
static void recordPlan(ImportedRecipe &recipe, const MemoryPlan &plan) {
  const Settings &settings = recipe.settings;
  Json &planned = recipe.document["planned"];
  planned["bytes"] = plan.footprint.bytes;
  if (settings.hasValue("train.batch")) {
    if (settings.isSetByUser("train.max_batch"))
      say("note: train.max_batch has no effect, since train.batch is not auto");
    return;
  }
  planned["batch"] = plan.batch;
  say("note: train.batch = auto is {}, the most that {}", plan.batch,
      plan.batch < settings.getInteger("train.max_batch")
          ? "fit"
          : "train.max_batch allows");
}

void Compilation::fitMemory() {
  int runs = 0;
  // A resumed file needs the options that the recipe itself would get.
  isTrial = resumed.has_value();
  auto runOnCopy = [&](ModuleOp from, const PipelineOptions &trial,
                       ArrayRef<Phase> phases) {
    shape = trial;
    runPhases(from, phases);
    // The first trial has two parts. Its dumps are enough to show a fault.
    if (++runs == 2)
      isTrial = true;
    return std::move(module);
  };
  MemorySearch search(recipe, *target, options.optimized, runOnCopy);
  MemoryPlan plan = search.choose();
  MemoryBound bound = search.getBound();
  bool wasFirstTrial = runs == 2;

  isTrial = false;
  shape = plan.shape;
  if (resumed) {
    plan.module = resume(*plan.module);
    plan.footprint =
        measureFootprint(*plan.module, shape, plan.batch, recipe, *target);
  } else if (!wasFirstTrial && options.showsPhases()) {
    runPhases(*recipe.module, getPhases().drop_back());
  }

  isTrial = true;
  std::string shortage;
  if (plan.footprint.bytes > bound.bytes)
    shortage = explainShortage(
        recipe, plan, bound.bytes, [&](const std::string &assignment) {
          std::vector<std::string> overrides = options.overrides;
          overrides.push_back(assignment);
          ImportedRecipe other = readRecipe(overrides);
          return MemorySearch(other, *target, options.optimized, runOnCopy)
              .findLeastBytes();
        });

  isTrial = false;
  if (!shortage.empty() && bound.isFromRecipe)
    recipe.settings.reject("train.memory",
                           "train.memory is too small: " + shortage);
  if (!shortage.empty())
    say("warning: this machine can give {}, and {}", formatBytes(bound.bytes),
        shortage);
  for (const std::string &note :
       listShardingNotes(*plan.module, shape.isCuda()))
    say("note: {}", note);
  recordPlan(recipe, plan);
  memoryReport = reportPlan(recipe, plan, bound.bytes);
  shape = plan.shape;
  module = std::move(plan.module);
}

} // namespace ftc
