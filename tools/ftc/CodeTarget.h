//===- CodeTarget.h - What differs between compiling for a CPU and a GPU --===//

#ifndef FTC_TOOLS_FTC_CODETARGET_H
#define FTC_TOOLS_FTC_CODETARGET_H

#include "passes/Pipeline.h"
#include "support/Json.h"
#include "tools/ftc/CompileOptions.h"

#include "mlir/IR/BuiltinOps.h"

namespace ftc {

struct Plan;

class CodeTarget {
public:
  virtual ~CodeTarget() = default;

  /// The pipeline's options that follow from the device, with its default
  /// precision and tokens per pass.
  virtual PipelineOptions getDefaults() const = 0;
  /// Equal for targets that get the same code.
  virtual Json identify() const = 0;

  /// The memory of this machine's device, if it has one.
  virtual std::optional<int64_t> getDeviceBytes() const = 0;
  /// The room that the libraries take beside a planned module's arena.
  virtual int64_t getWorkspaceBytes(mlir::ModuleOp module) const = 0;
  /// What the device's driver and the libraries' own code take of its memory.
  virtual int64_t getContextBytes() const { return 0; }

  /// Takes a file's name and text. Null if nothing is to be dumped.
  using Dump = std::function<void(const std::string &, const std::string &)>;
  /// The object that defines `ftcProgram`, for an emitted module.
  virtual std::string buildObject(mlir::ModuleOp module, const Json &recipe,
                                  Plan plan, const Dump &dump) const = 0;
};

std::unique_ptr<CodeTarget> createCpuTarget(const CompileOptions &options);
std::unique_ptr<CodeTarget> createCudaTarget(const CompileOptions &options);

} // namespace ftc

#endif // FTC_TOOLS_FTC_CODETARGET_H
