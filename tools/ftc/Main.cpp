//===- Main.cpp - The command line of ftc ---------------------------------===//

#include "runtime/core/cuda/Probe.h"
#include "runtime/core/device/Backend.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Suggest.h"
#include "tools/ftc/Commands.h"
#include "tools/ftc/Help.h"
#include "tools/ftc/Init.h"
#include "tools/ftc/Verify.h"
#include "tools/ftc/bundle/Bundle.h"

#include <CLI/CLI.hpp>

using namespace ftc;

static CLI::App *addCommand(CLI::App &app, const std::string &name,
                            const std::string &about, CompileOptions &options) {
  CLI::App *command = app.add_subcommand(name, about);
  command->add_option("recipe", options.recipe, "The .ftc file")
      ->type_name("FILE")
      ->required();
  command->add_option("--set", options.overrides, "Override a recipe value")
      ->type_name("SECTION.KEY=VALUE")
      ->allow_extra_args(false);
  command->add_option("--target", options.target, "The kind of device")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  command->add_option("--arch", options.arch,
                      "native, a CPU (x86-64-v3), or GPUs (sm_80,sm_90)");
  command
      ->add_option("--patterns", options.patterns,
                   "Rewrite with these PDLL patterns")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command
      ->add_option("--load-pass-plugin", options.plugins,
                   "Run the passes of this shared library")
      ->type_name("FILE")
      ->allow_extra_args(false);
  return command;
}

static CLI::Option *addFusionFlag(CLI::App *command, CompileOptions &options) {
  return command->add_flag("--explain-fusion", options.explainsFusion,
                           "Say what each kernel fuses, and why it ends");
}

static void addCodeOptions(CLI::App *command, CompileOptions &options) {
  addFusionFlag(command, options);
  command
      ->add_option("--compile-from", options.compileFrom,
                   "Go on from this dump, which may have been edited")
      ->type_name("FILE");
  command
      ->add_option("--dump-ir", options.dumpFolder,
                   "Write the IR after each phase to this folder")
      ->type_name("DIR");
  command
      ->add_option_function<int>(
          "-O", [&](int level) { options.optimized = level > 0; },
          "-O0 gives the plain mathematics, unfused, as a reference")
      ->check(CLI::IsMember({0, 1}));
}

/// Chooses the target that the other flags imply, or else `fallback`.
static void chooseTarget(CompileOptions &options, const std::string &device,
                         const std::string &fallback) {
  if (!device.empty()) {
    DeviceName name = DeviceName::parse(device);
    options.gpu = name.ordinal;
    if (options.target.empty())
      options.target = name.target;
  }
  if (options.target.empty())
    options.target = options.arch.empty() || options.arch == "native" ? fallback
                     : options.arch.starts_with("sm_")                ? "cuda"
                                                                      : "cpu";
}

static void addLessons(CLI::App &app) {
#if CLI11_VERSION_MINOR >= 6
  app.get_formatter()->enable_footer_formatting(false);
#endif
  app.footer(getCommandLesson(app.get_name()));
  for (CLI::App *command : app.get_subcommands({}))
    addLessons(*command);
}

static void requireCommand(CLI::App &app, const std::string &word) {
  std::vector<std::string> names;
  for (CLI::App *command : app.get_subcommands({}))
    names.push_back(command->get_name());
  if (!word.starts_with('-') && std::ranges::find(names, word) == names.end())
    refuse("there is no command '{}', only {}{}", word, quotedList(names),
           didYouMean(word, names));
}

static int runCommandLine(int argc, char **argv) {
  CLI::App app("Compiles a training recipe into a program that trains.", "ftc");
  app.set_version_flag("--version", "ftc " FTC_VERSION);
  app.require_subcommand(1);

  CompileOptions options;
  std::filesystem::path output;
  std::string starter;
  CLI::App *init = app.add_subcommand("init", "Write a starter recipe");
  init->add_option("kind", starter, "sft, chat, dpo or segmentation");
  init->add_option("-o,--output", output, "The file to write, not KIND.ftc")
      ->type_name("FILE");

  CLI::App *compile = addCommand(app, "compile", "Write a trainer", options);
  compile->add_option("-o,--output", output, "The trainer to write")
      ->type_name("FILE")
      ->required();
  addCodeOptions(compile, options);
  bool bundles = false;
  CLI::Option *bundle = compile->add_flag(
      "--bundle", bundles, "Write a folder that trains on another machine");
  compile
      ->add_option("--compile-to", options.compileTo,
                   "Write the IR after this phase, instead of a trainer")
      ->type_name("PHASE")
      ->excludes(bundle);

  CLI::App *run = addCommand(app, "run", "Compile, cached, and train", options);
  addCodeOptions(run, options);
  std::string device;
  run->add_option("--device", device, "cpu, cuda or cuda:N");
  Options trainer;
  run->add_option("--out", trainer.out, "The run's folder")->type_name("DIR");
  run->add_option("--resume", trainer.resume,
                  "Use this checkpoint, not the newest under --out")
      ->type_name("DIR");
  run->allow_extras();

  bool listKeys = false;
  CLI::App *check = addCommand(app, "check", "Look for mistakes", options);
  check->add_flag("--keys", listKeys,
                  "List every key, its value, and whether it is compiled in");

  bool planAsJson = false;
  CLI::App *plan =
      addCommand(app, "plan", "Show the memory and work of a step", options);
  plan->add_flag("--json", planAsJson, "Print the plan as JSON")
      ->excludes(addFusionFlag(plan, options));

  CLI::App *verify = addCommand(
      app, "verify", "Compare a step with -O0 and finite differences", options);
  addCodeOptions(verify, options);
  verify->add_option("--device", device, "cpu, cuda or cuda:N");

  addLessons(app);
  if (argc > 1)
    requireCommand(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  chooseTarget(options, device,
               (*run || *plan) && cuda::probeGpu() ? "cuda" : "cpu");
  if (*verify)
    return verifyCommand(options);
  if (*init) {
    initCommand(starter, output);
  } else if (bundles) {
    bundleCommand(options, output);
  } else if (*compile) {
    compileCommand(options, output);
  } else if (*run) {
    std::vector<std::string> arguments = run->remaining();
    if (!device.empty())
      arguments.push_back("--device=" + device);
    runCommand(options, trainer, arguments);
  } else if (*plan) {
    planCommand(options, planAsJson);
  } else {
    checkCommand(options, listKeys);
  }
  return 0;
}

int main(int argc, char **argv) {
  try {
    return runCommandLine(argc, argv);
  } catch (const std::exception &error) {
    return reportError(error);
  }
}
