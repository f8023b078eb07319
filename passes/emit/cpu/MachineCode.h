//===- MachineCode.h - From LLVM IR to machine code -------------*- C++ -*-===//

#ifndef FTC_PASSES_EMIT_CPU_MACHINECODE_H
#define FTC_PASSES_EMIT_CPU_MACHINECODE_H

#include "passes/emit/cpu/Target.h"

namespace llvm {
class Module;
} // namespace llvm

namespace ftc::cpu {

/// Optimizes and compiles parts of `module` on every core, and returns an
/// archive of their objects. Its bytes don't depend on the number of cores.
std::string compileToArchive(llvm::Module &module, const Target &target);

struct Listings {
  std::string llvm, assembly;
};

/// The optimized functions that the archive would hold, as text.
Listings listCode(const llvm::Module &module, const Target &target);

} // namespace ftc::cpu

#endif // FTC_PASSES_EMIT_CPU_MACHINECODE_H
