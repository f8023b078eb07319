//===- PrintKernels.cpp - The CUDA printer as a pass ----------------------===//

#include "passes/Passes.h"
#include "passes/emit/cuda/Printer.h"

using namespace mlir;

namespace ftc {
#define GEN_PASS_DEF_CUDAPRINTKERNELSPASS
#include "passes/Passes.h.inc"

namespace {
struct CudaPrintKernelsPass
    : impl::CudaPrintKernelsPassBase<CudaPrintKernelsPass> {
  void runOnOperation() override {
    getOperation().walk([&](func::FuncOp function) {
      SmallVector<std::string> names;
      for (unsigned i = 0; i < function.getNumArguments(); ++i)
        names.push_back("arg" + std::to_string(i));
      try {
        std::string body = cuda::printBody(function, names, false);
        llvm::outs() << function.getName() << " {\n" << body << "}\n";
      } catch (const std::runtime_error &error) {
        function.emitError(error.what());
        signalPassFailure();
      }
    });
  }
};
} // namespace
} // namespace ftc
