//===- Commands.cpp - What each of ftc's commands does --------------------===//

#include "tools/ftc/Commands.h"

#include "runtime/tasks/TaskTypes.h"
#include "runtime/trainer/session/Monitor.h"
#include "runtime/trainer/session/RunSettings.h"
#include "support/Error.h"
#include "support/Ownership.h"
#include "tools/ftc/Compilation.h"
#include "tools/ftc/TrainerCache.h"
#include "tools/ftc/planner/PlanReport.h"

#include <cstring>
#include <unistd.h>

namespace fs = std::filesystem;

void ftc::compileCommand(const CompileOptions &options,
                         const fs::path &output) {
  if (fs::is_directory(output) || !output.has_filename())
    refuse("-o {}: this is a folder. Name the program to write, as in -o {}",
           output.string(), (output / "trainer").string());
  std::vector<std::string> inputs = options.patterns;
  llvm::append_range(inputs, options.plugins);
  inputs.push_back(options.recipe);
  inputs.push_back(options.compileFrom);
  for (const std::string &input : inputs)
    if (std::error_code absent; fs::equivalent(input, output, absent))
      refuse(
          "-o {}: this command reads that file. Give the output another name",
          output.string());
  if (output.extension() == ".ftc" || !isCompilerOutput(output))
    refuse("-o {}: the trainer would replace this, which ftc did not write. "
           "Give it another name",
           output.string());
  if (options.compileTo.empty())
    Compilation(options).writeTrainer(output);
  else
    Compilation(options).writePhase(output);
}

void ftc::runCommand(CompileOptions options, Options run,
                     std::vector<std::string> trainerArguments) {
  if (run.resume)
    trainerArguments.push_back("--resume=" + run.resume->string());
  if (run.out.empty())
    run.out = Options::getDefaultOut(options.recipe.stem());
  else
    trainerArguments.push_back("--out=" + run.out.string());
  // A trainer keeps a run's other defaults by itself, but this is compiled in.
  if (findKeptDefaults(run).contains("sharding.deepspeed_version"))
    options.overrides.insert(options.overrides.begin(),
                             "sharding.deepspeed_version=1");

  Compilation compilation(options);
  std::string trainer =
      getCachedTrainer(compilation, /*mayReuse=*/!options.showsPhases());
  std::vector<char *> arguments{trainer.data()};
  for (std::string &argument : trainerArguments)
    arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execv(trainer.c_str(), arguments.data());
  fail("can't start {}: {}", trainer, std::strerror(errno));
}

void ftc::checkCommand(const CompileOptions &options, bool listKeys) {
  Compilation compilation(options);
  compilation.plan();
  // A trainer reads these keys, so a compile leaves them open to its --set.
  const Settings &settings = compilation.getRecipe().settings;
  const Json &document = compilation.getRecipe().document;
  std::vector<std::string> scores =
      getTaskType(settings).checkSettings(settings, document);
  MetricChoice(settings, compilation.listMetrics(), scores)
      .checkMonitor(settings);
  if (listKeys)
    llvm::outs() << settings.listing();
}

void ftc::planCommand(CompileOptions options, bool asJson) {
  options.onlyPlans = true;
  Compilation compilation(std::move(options));
  compilation.plan();
  const Json &report = compilation.getMemoryReport();
  llvm::outs() << (asJson ? report.dump(2) + "\n" : formatPlanReport(report));
}
