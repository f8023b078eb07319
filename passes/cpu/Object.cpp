//===- Object.cpp - From emitted kernels to an object file ----------------===//

#include "passes/cpu/Object.h"

#include "dialects/exec/ExecOps.h"
#include "runtime/abi/ftc_abi.h"
#include "support/Error.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

namespace ftc::cpu {

/// Wraps a kernel's function in one of the type `FtcKernel`.
static llvm::Function *buildEntry(llvm::Module &module, exec::KernelOp kernel) {
  llvm::Function *body =
      module.getFunction(("kernel." + kernel.getName()).str());
  body->setLinkage(llvm::GlobalValue::InternalLinkage);
  llvm::IRBuilder<> b(module.getContext());
  auto *entry = llvm::Function::Create(
      llvm::FunctionType::get(
          b.getVoidTy(), {b.getPtrTy(), b.getPtrTy(), b.getInt64Ty()}, false),
      llvm::GlobalValue::InternalLinkage, "ftc." + kernel.getName(), module);
  b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));
  llvm::SmallVector<llvm::Value *> arguments{entry->getArg(2)};
  auto unpack = [&](llvm::Value *array, llvm::Type *type, size_t count) {
    for (size_t i = 0; i < count; ++i)
      arguments.push_back(
          b.CreateLoad(type, b.CreateConstGEP1_64(type, array, i)));
  };
  unpack(entry->getArg(1), b.getInt64Ty(), kernel.getCounts().size());
  unpack(entry->getArg(0), b.getPtrTy(), body->arg_size() - arguments.size());
  b.CreateCall(body, arguments);
  b.CreateRetVoid();
  return entry;
}

static llvm::GlobalVariable *
addConstant(llvm::Module &module, llvm::StringRef name, llvm::Constant *value) {
  auto *global = module.getOrInsertGlobal(name, value->getType());
  global->setInitializer(value);
  global->setConstant(true);
  global->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return global;
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  // The loops are as vectorized and as unrolled as they should be.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = false;
  tuning.SLPVectorization = tuning.LoopUnrolling = false;
  llvm::PassBuilder builder(&machine, tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

std::string buildObject(mlir::ModuleOp module, const Target &target,
                        const ObjectOptions &options) {
  llvm::LLVMContext context;
  llvm::TargetMachine &machine = target.getMachine();
  std::unique_ptr<llvm::Module> code =
      translateToLLVM(module, context, /*exactMath=*/!options.optimized);
  code->setTargetTriple(machine.getTargetTriple());
  code->setDataLayout(machine.createDataLayout());

  llvm::SmallVector<llvm::Constant *> entries;
  for (auto kernel : module.getOps<exec::KernelOp>())
    entries.push_back(buildEntry(*code, kernel));
  llvm::Constant *kernels =
      addConstant(*code, "ftcKernels",
                  llvm::ConstantArray::get(
                      llvm::ArrayType::get(llvm::PointerType::get(context, 0),
                                           entries.size()),
                      entries));
  optimize(*code, machine);
  if (options.dumpLLVM) {
    std::string text;
    llvm::raw_string_ostream(text) << *code;
    options.dumpLLVM(text);
  }

  auto addText = [&](llvm::StringRef name, llvm::StringRef text) {
    return addConstant(*code, name,
                       llvm::ConstantDataArray::getString(context, text));
  };
  addConstant(*code, "ftcProgram",
              llvm::ConstantStruct::getAnon(
                  {llvm::ConstantInt::get(llvm::Type::getInt64Ty(context),
                                          FTC_ABI_VERSION),
                   addText("ftcRecipe", options.recipeDocument),
                   addText("ftcPlan", options.planDocument), kernels,
           llvm::Constant::getNullValue(kernels->getType())}));

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                  llvm::CodeGenFileType::ObjectFile))
    fail("LLVM can't write an object file for this CPU");
  passes.run(*code);
  return std::string(bytes);
}

} // namespace ftc::cpu
