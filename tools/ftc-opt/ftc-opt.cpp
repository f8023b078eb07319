//===- ftc-opt.cpp - Runs passes on IR, for tests and study ---------------===//

#include "frontends/recipe/Primitives.h"
#include "passes/Pipeline.h"
#include "passes/extension/Extensions.h"
#include "passes/inspect/Repeats.h"
#include "support/Error.h"
#include "support/Files.h"
#include "tools/ftc/Installation.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

namespace cl = llvm::cl;

/// A line for each: its name, passes, hooks and promise, between tabs.
static void listPhases() {
  for (const ftc::Phase &phase : ftc::getPhases()) {
    mlir::OpPassManager passes(mlir::ModuleOp::getOperationName());
    phase.addOwnPasses(passes, {});
    std::vector<std::string> names, hooks;
    for (mlir::Pass &pass : passes.getPasses())
      if (!pass.getArgument().empty())
        names.push_back(pass.getArgument().str());
    for (const std::string &hook : ftc::hookNames)
      if (llvm::StringRef(hook).split('-').second == phase.name)
        hooks.push_back(hook);
    llvm::outs() << phase.name << "\t" << llvm::join(names, " ") << "\t"
                 << llvm::join(hooks, " ") << "\t" << phase.promise << "\n";
  }
}

/// With a dump's repeats written out.
static std::unique_ptr<llvm::MemoryBuffer> readInput(const std::string &path) {
  bool isPiped = path == "-";
  std::string name = isPiped ? "<stdin>" : path;
  std::string text = ftc::readText(isPiped ? "/dev/stdin" : path);
  return llvm::MemoryBuffer::getMemBufferCopy(ftc::expandRepeats(text, name),
                                              name);
}

static int runOptimizer(int argc, char **argv) {
  mlir::DialectRegistry registry;
  ftc::Extensions extensions;
  ftc::registerDialects(registry);
  ftc::registerPasses(extensions);

  // MLIR's flag of this name knows no hooks, and ignores a plugin that fails.
  mlir::MlirOptMainConfig::registerCLOptions(registry);
  cl::getRegisteredOptions().lookup("load-pass-plugin")->removeArgument();
  cl::list<std::string> plugins(
      "load-pass-plugin", cl::value_desc("file"),
      cl::desc("C++ passes for --run-extensions and --ftc-pipeline"));
  cl::list<std::string> patterns(
      "patterns", cl::value_desc("file"),
      cl::desc("PDLL patterns for --run-extensions and --ftc-pipeline"));
  cl::opt<bool> onlyList(
      "list-phases",
      cl::desc("List each phase's passes, hooks and promise, and exit"));
  cl::opt<bool> onlyPrimitives(
      "list-primitives",
      cl::desc("List the primitives of the recipe language, and exit"));

  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs ftc's passes on IR\n", registry);
  if (onlyList) {
    listPhases();
    return 0;
  }
  if (onlyPrimitives) {
    for (const ftc::recipe::Primitive &primitive : ftc::recipe::getPrimitives())
      llvm::outs() << primitive.name << "(" << primitive.arguments << ")\t"
                   << primitive.summary << "\n";
    return 0;
  }
  if (!patterns.empty() || !plugins.empty()) {
    const ftc::Installation &installation = ftc::Installation::get();
    extensions = ftc::Extensions::load(
        patterns, plugins,
        {installation.patternCompiler, installation.headers});
  }
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  bool needsInput = !config.shouldShowDialects() && !config.shouldListPasses();
  auto buffer =
      needsInput ? readInput(input) : llvm::MemoryBuffer::getMemBuffer("");
  std::string problem;
  std::unique_ptr<llvm::ToolOutputFile> file =
      mlir::openOutputFile(output, &problem);
  if (!file)
    ftc::fail("{}", problem);
  if (failed(
          mlir::MlirOptMain(file->os(), std::move(buffer), registry, config)))
    return 1;
  file->keep();
  llvm::errs() << extensions.describeFirings();
  return 0;
}

int main(int argc, char **argv) {
  llvm::InitLLVM stackTraces(argc, argv);
  try {
    return runOptimizer(argc, argv);
  } catch (const std::exception &error) {
    llvm::errs() << "error: " << error.what() << "\n";
    return dynamic_cast<const ftc::InputError *>(&error) ? 2 : 1;
  }
}
