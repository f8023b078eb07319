//===- MachineCode.cpp - From LLVM IR to machine code ---------------------===//

#include "passes/emit/cpu/MachineCode.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/SplitModule.h"

namespace ftc::cpu {

/// The loops are as vectorized and as unrolled as they should be. What is left
/// is to tidy their indices and hoist what they do not change. LLVM's -O2 takes
/// longer, and its kernels are no faster.
constexpr llvm::StringLiteral tidyingPipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "reassociate,loop-mssa(loop-rotate,licm),gvn,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

constexpr unsigned partCount = 8;

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PassBuilder builder(&machine);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, tidyingPipeline));
  passes.run(module, modules);
}

static std::string generateCode(llvm::Module &module,
                                llvm::TargetMachine &machine,
                                llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    // Assembly is flushed only when the passes are destroyed.
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
      llvm::reportFatalInternalError("LLVM can't write code for this CPU");
    passes.run(module);
  }
  return std::string(bytes);
}

/// Threads can share neither a context nor a machine, hence the bitcode.
static std::string compilePart(llvm::StringRef bitcode, const Target &target) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      llvm::cantFail(llvm::parseBitcodeFile({bitcode, "ftc"}, context));
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  optimize(*module, *machine);
  return generateCode(*module, *machine, llvm::CodeGenFileType::ObjectFile);
}

std::string compileToArchive(llvm::Module &module, const Target &target) {
  std::vector<std::shared_future<std::string>> objects;
  llvm::DefaultThreadPool pool;
  auto startPart = [&](std::unique_ptr<llvm::Module> part) {
    std::string bitcode;
    llvm::raw_string_ostream stream(bitcode);
    llvm::WriteBitcodeToFile(*part, stream);
    objects.push_back(pool.async([&target, bitcode = std::move(bitcode)] {
      return compilePart(bitcode, target);
    }));
  };
  llvm::SplitModule(module, partCount, startPart, /*PreserveLocals=*/true);

  std::vector<llvm::NewArchiveMember> members;
  members.reserve(objects.size());
  for (const std::shared_future<std::string> &object : objects)
    members.emplace_back(llvm::MemoryBufferRef(object.get(), "kernels.o"));
  return llvm::cantFail(llvm::writeArchiveToBuffer(
                            members, llvm::SymtabWritingMode::NormalSymtab,
                            llvm::object::Archive::K_GNU,
                            /*Deterministic=*/true, /*Thin=*/false))
      ->getBuffer()
      .str();
}

Listings listCode(const llvm::Module &module, const Target &target) {
  std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module);
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  optimize(*copy, *machine);
  Listings listings;
  llvm::raw_string_ostream(listings.llvm) << *copy;
  listings.assembly =
      generateCode(*copy, *machine, llvm::CodeGenFileType::AssemblyFile);
  return listings;
}

} // namespace ftc::cpu
