//===- Reproducer.h - What a compiler that fails leaves behind ------------===//

#ifndef FTC_TOOLS_FTC_REPRODUCER_H
#define FTC_TOOLS_FTC_REPRODUCER_H

#include "passes/Pipeline.h"

#include "mlir/IR/BuiltinOps.h"

#include <csignal>

namespace ftc {

/// While this lives, a crash writes the reproducer and exits with status 1.
class Reproducer {
public:
  /// The phases are about to run on a copy of `input`. All three must outlive
  /// this.
  Reproducer(mlir::ModuleOp input, llvm::ArrayRef<Phase> phases,
             const PipelineOptions &options);
  Reproducer(const Reproducer &) = delete;
  ~Reproducer();

  /// Writes the input and the passes to a new file, and says how to use it.
  std::string write() const;

  /// What is running, and whose fault a crash would be.
  std::string stage, blame;

private:
  static void reportCrash(int signal);
  void print(llvm::raw_ostream &stream) const;

  mlir::ModuleOp input;
  llvm::ArrayRef<Phase> phases;
  const PipelineOptions &options;
  std::map<int, struct sigaction> earlierActions;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_REPRODUCER_H
