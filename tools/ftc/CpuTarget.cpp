//===- CpuTarget.cpp - Compiling for a CPU --------------------------------===//

#include "passes/cpu/Object.h"
#include "runtime/cpu/Machine.h"
#include "tools/ftc/CodeTarget.h"

namespace ftc {

namespace {
class CpuTarget final : public CodeTarget {
public:
  explicit CpuTarget(const CompileOptions &options)
      : cpu(options.arch.empty() ? "native" : options.arch) {}

  PipelineOptions getDefaults() const override {
    // Products are near their best speed here, so more would only cost memory.
    return {.tokens = 1024, .vectorBits = cpu.getVectorBits()};
  }
  Json identify() const override { return cpu.getFeatures(); }

  std::optional<int64_t> getDeviceBytes() const override {
    return getMemoryBytes();
  }
  /// Libraries, the tokenizer, the tokens and buffers for files.
  int64_t getOverheadBytes(mlir::ModuleOp) const override { return 192 << 20; }

  std::string buildObject(mlir::ModuleOp module, const Json &recipe, Json plan,
                          const Dump &dump) const override {
    plan["cpu_features"] = cpu.getFeatures();
    cpu::ObjectContents contents{.recipeDocument = recipe.dump(),
                                 .planDocument = plan.dump(),
                                 .kernels = module,
                                 .exactMath = plan["optimized"] == false};
    if (dump)
      contents.dumpLLVM = [&](llvm::StringRef text) {
        dump("llvm.ll", text.str());
      };
    return cpu::buildObject(cpu, contents);
  }

private:
  cpu::Target cpu;
};
} // namespace

std::unique_ptr<CodeTarget> createCpuTarget(const CompileOptions &options) {
  return std::make_unique<CpuTarget>(options);
}

} // namespace ftc
