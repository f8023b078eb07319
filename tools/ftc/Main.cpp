//===- Main.cpp - The command line of ftc ---------------------------------===//

#include "runtime/logging/Console.h"
#include "tools/ftc/Commands.h"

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
  return command;
}

static void addCodeOptions(CLI::App *command, CompileOptions &options) {
  command->add_option("--target", "The kind of device")
      ->check(CLI::IsMember({"cpu"}));
  command->add_option("--arch", options.arch,
                      "native (the default), or a CPU such as x86-64-v3");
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

static int runCommandLine(int argc, char **argv) {
  CLI::App app("Compiles a training recipe into a program that trains.", "ftc");
  app.set_version_flag("--version", "ftc " FTC_VERSION);
  app.require_subcommand(1);
  app.footer("To begin: ftc run recipes/quickstart.ftc");

  CompileOptions options;
  std::filesystem::path output;
  CLI::App *compile = addCommand(app, "compile", "Write a trainer", options);
  compile->add_option("-o,--output", output, "The trainer to write")
      ->type_name("FILE")
      ->required();
  addCodeOptions(compile, options);

  CLI::App *run = addCommand(app, "run", "Compile, cached, and train", options);
  addCodeOptions(run, options);
  run->allow_extras();
  run->footer("Other arguments, such as --out DIR, go to the trainer.");

  bool listKeys = false;
  CLI::App *check = addCommand(app, "check", "Look for mistakes", options);
  check->add_flag("--keys", listKeys,
                  "List every key, its value, and whether it is compiled in");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (*compile)
    compileCommand(options, output);
  else if (*run)
    runCommand(options, run->remaining());
  else
    checkCommand(options, listKeys);
  return 0;
}

int main(int argc, char **argv) {
  try {
    return runCommandLine(argc, argv);
  } catch (const std::exception &error) {
    return reportError(error);
  }
}
