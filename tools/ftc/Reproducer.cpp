//===- Reproducer.cpp - What a compiler that fails leaves behind ----------===//
//
// The handler allocates, which a damaged heap may not allow. Then the process
// dies as it would have anyway, by the second fault or by an alarm.
//
//===----------------------------------------------------------------------===//

#include "tools/ftc/Reproducer.h"

#include "passes/extension/Extensions.h"
#include "runtime/logging/Console.h"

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

std::string Reproducer::write() const {
  llvm::SmallString<128> path;
  if (std::error_code error =
          llvm::sys::fs::createTemporaryFile("ftc-reproducer", "mlir", path))
    return std::format("No reproducer could be written: {}. Set TMPDIR",
                       error.message());
  OpPassManager passes(ModuleOp::getOperationName());
  for (const Phase &phase : phases)
    phase.addPasses(passes, options);
  makeReproducer(passes.getOpAnchorName(), passes.getPasses(), input, path,
                 /*disableThreads=*/true, /*verifyPasses=*/true);
  bool isExtended =
      options.extensions && !(options.extensions->patterns.empty() &&
                              options.extensions->passes.empty());
  return std::format("The reproducer holds the model's IR, and no weights or "
                     "data. To run its passes again{}:\n  ftc-opt "
                     "--run-reproducer {}",
                     isExtended ? ", add your patterns and plugins to" : "",
                     path.c_str());
}

} // namespace ftc
