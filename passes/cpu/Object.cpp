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
#include "llvm/Transforms/Utils/Cloning.h"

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

static llvm::Constant *addArray(llvm::Module &module, llvm::StringRef name,
                                llvm::ArrayRef<llvm::Constant *> elements) {
  if (elements.empty())
    return llvm::ConstantPointerNull::get(
        llvm::PointerType::get(module.getContext(), 0));
  auto *type = llvm::ArrayType::get(elements[0]->getType(), elements.size());
  return addConstant(module, name, llvm::ConstantArray::get(type, elements));
}

static void addProgram(llvm::Module &module, llvm::Constant *kernels,
                       const ObjectContents &contents) {
  llvm::IRBuilder<> b(module.getContext());
  auto addBytes = [&](const llvm::Twine &name, llvm::StringRef bytes) {
    llvm::GlobalVariable *global =
        addConstant(module, name.str(),
                    llvm::ConstantDataArray::getString(b.getContext(), bytes));
    global->setAlignment(llvm::Align(16));
    return global;
  };
  llvm::SmallVector<llvm::Constant *> images;
  for (auto [index, image] : llvm::enumerate(contents.images))
    images.push_back(llvm::ConstantStruct::getAnon(
        {addBytes("ftcImage" + llvm::Twine(index), image),
         b.getInt64(image.size())}));
  addConstant(module, "ftcProgram",
              llvm::ConstantStruct::getAnon(
                  {b.getInt64(FTC_ABI_VERSION),
                   addBytes("ftcRecipe", contents.recipeDocument),
                   addBytes("ftcPlan", contents.planDocument), kernels,
                   addArray(module, "ftcImages", images)}));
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
      fail("LLVM can't write code for this CPU");
    passes.run(module);
  }
  return std::string(bytes);
}

std::string buildObject(const Target &target, const ObjectContents &contents) {
  llvm::LLVMContext context;
  llvm::TargetMachine &machine = target.getMachine();
  mlir::ModuleOp module = contents.kernels;
  std::unique_ptr<llvm::Module> code =
      module ? translateToLLVM(module, context, contents.exactMath)
             : std::make_unique<llvm::Module>("ftc", context);
  code->setTargetTriple(machine.getTargetTriple());
  code->setDataLayout(machine.createDataLayout());

  llvm::SmallVector<llvm::Constant *> entries;
  if (module)
    for (auto kernel : module.getOps<exec::KernelOp>())
      entries.push_back(
          kernel->hasAttr(itemsAttrName)
              ? static_cast<llvm::Constant *>(buildEntry(*code, kernel))
              : llvm::ConstantPointerNull::get(
                    llvm::PointerType::get(context, 0)));
  llvm::Constant *kernels = addArray(*code, "ftcKernels", entries);
  optimize(*code, machine);
  if (contents.dump) {
    std::string text;
    llvm::raw_string_ostream(text) << *code;
    contents.dump("llvm.ll", text);
    contents.dump("assembly.s",
                  generateCode(*llvm::CloneModule(*code), machine,
                               llvm::CodeGenFileType::AssemblyFile));
  }
  addProgram(*code, kernels, contents);
  return generateCode(*code, machine, llvm::CodeGenFileType::ObjectFile);
}

} // namespace ftc::cpu
