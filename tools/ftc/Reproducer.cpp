//===- Reproducer.cpp - What a compiler that fails leaves behind ----------===//
//
// The handler allocates, which a damaged heap may not allow. Then the process
// dies as it would have anyway, by the second fault or by an alarm.
//
//===----------------------------------------------------------------------===//

#include "tools/ftc/Reproducer.h"

#include "passes/extension/Extensions.h"
#include "support/Console.h"

#include "mlir/IR/AsmState.h"
#include "llvm/Support/FileSystem.h"

#include <cstring>
#include <unistd.h>

using namespace mlir;

namespace ftc {

static const Reproducer *activeReproducer = nullptr;

Reproducer::Reproducer(ModuleOp input, ArrayRef<Phase> phases,
                       const PipelineOptions &options)
    : input(input), phases(phases), options(options) {
  // The crash may be that the usual stack ran out.
  static std::array<char, 1 << 20> spareStack;
  stack_t stack{.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = reportCrash;
  action.sa_flags = int(SA_ONSTACK | SA_RESETHAND);
  activeReproducer = this;
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(signal, &action, &earlierActions[signal]);
}

Reproducer::~Reproducer() {
  for (const auto &[signal, action] : earlierActions)
    sigaction(signal, &action, nullptr);
  activeReproducer = nullptr;
}

void Reproducer::reportCrash(int signal) {
  constexpr unsigned patienceSeconds = 60;
  alarm(patienceSeconds);
  say("error: ftc crashed in {} ({}). {}", activeReproducer->stage,
      strsignal(signal), activeReproducer->blame);
  printMessage(activeReproducer->write());
  _exit(1);
}

// `makeReproducer` would nest the pipeline in one module too many.
void Reproducer::print(llvm::raw_ostream &stream) const {
  OpPassManager passes(ModuleOp::getOperationName());
  for (const Phase &phase : phases)
    phase.addPasses(passes, options);
  std::string pipeline;
  llvm::raw_string_ostream text(pipeline);
  passes.printAsTextualPipeline(text);
  AsmState state(input, OpPrintingFlags().enableDebugInfo());
  state.attachResourcePrinter("mlir_reproducer",
                              [&](Operation *, AsmResourceBuilder &builder) {
                                builder.buildString("pipeline", pipeline);
                                builder.buildBool("disable_threading", true);
                                builder.buildBool("verify_each", true);
                              });
  input->print(stream, state);
}

std::string Reproducer::write() const {
  llvm::SmallString<128> path;
  int descriptor = -1;
  std::error_code error = llvm::sys::fs::createTemporaryFile(
      "ftc-reproducer", "mlir", descriptor, path);
  if (!error) {
    llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
    print(file);
    file.close();
    error = file.error();
    file.clear_error();
  }
  if (error)
    return fmt::format("No reproducer could be written: {}. Set TMPDIR",
                       error.message());
  bool isExtended =
      options.extensions && !(options.extensions->patterns.empty() &&
                              options.extensions->passes.empty());
  return fmt::format("The reproducer holds the model's IR, and no weights or "
                     "data. To run its passes again{}:\n  ftc-opt "
                     "--run-reproducer {}",
                     isExtended ? ", add your patterns and plugins to" : "",
                     path.c_str());
}

} // namespace ftc
