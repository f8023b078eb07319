//===- KernelFacts.cpp - What the reports say of a kernel -----------------===//

#include "passes/inspect/KernelFacts.h"

#include "dialects/exec/KernelSchedule.h"
#include "passes/Passes.h"
#include "passes/Utilities.h"
#include "support/Error.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc {

OwningOpRef<ModuleOp> nameKernels(ModuleOp fused) {
  OwningOpRef<ModuleOp> copy = fused.clone();
  PassManager passes(fused.getContext());
  passes.addPass(createExecOutlineKernelsPass());
  if (failed(passes.run(*copy)))
    fail("the kernels could not be named. This is a bug in ftc");
  return copy;
}

bool isLaunched(Operation *op) {
  return isa<DispatchOp, ProductOp, ConvolutionOp>(op);
}

std::string listFusedOps(KernelOp kernel) {
  llvm::MapVector<StringRef, int> counts;
  for (Operation &op : kernel.getBody()->without_terminator())
    if (!isa<ConstantOp, ReshapeOp>(op))
      ++counts[op.getName().stripDialect()];
  SmallVector<std::string> words;
  for (auto [name, count] : counts)
    words.push_back(name.str() + (count > 1 ? fmt::format(" x{}", count) : ""));
  return words.empty() ? "constant" : llvm::join(words, ", ");
}

std::string describeTensor(Value value) {
  auto axes = llvm::map_to_vector(axesOf(value), [](const Axis &axis) {
    return fmt::format("{}{}{}", axis.name.str(), axis.isDynamic() ? "<=" : "=",
                       axis.size);
  });
  return fmt::format("[{}] {}", llvm::join(axes, ", "),
                     spell(typeOf(value).getElementType()));
}

std::string describeBytes(int64_t bytes) {
  auto amount = double(bytes);
  for (const char *unit : {"B", "KiB", "MiB"}) {
    if (amount < 1024)
      return fmt::format("{:.{}f} {}", amount, bytes < 1024 ? 0 : 1, unit);
    amount /= 1024;
  }
  return fmt::format("{:.1f} GiB", amount);
}

/// What a kernel of its own would read for an operand. A view costs no more
/// than its source, and a lookup only what it finds.
static int64_t countOperandBytes(OpOperand &operand) {
  Operation *user = operand.getOwner(), *source = operand.get().getDefiningOp();
  int64_t bytes = typeOf(operand.get()).getNumBytes();
  if (isa<TakeOp>(user) && operand.getOperandNumber() == 0)
    bytes = std::min(bytes, typeOf(user->getResult(0)).getNumBytes());
  if (!source || !isFree(source))
    return bytes;
  return source->getNumOperands()
             ? std::min(bytes, countOperandBytes(source->getOpOperand(0)))
             : 0;
}

FusedBytes countFusedBytes(KernelOp kernel) {
  FusedBytes bytes;
  for (Value input : kernel.getBody()->getArguments()) {
    int64_t most = 0;
    for (OpOperand &use : input.getUses())
      most = std::max(most, countOperandBytes(use));
    bytes.fused += most;
  }
  bytes.fused += sumBytes(kernel.getYielded());
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (isFree(&op) &&
        !llvm::is_contained(kernel.getYielded(), op.getResult(0)))
      continue;
    DenseSet<Value> seen;
    for (OpOperand &operand : op.getOpOperands())
      if (seen.insert(operand.get()).second)
        bytes.separate += countOperandBytes(operand);
    bytes.separate += sumBytes(op.getResults());
  }
  bytes.separate = std::max(bytes.separate, bytes.fused);
  return bytes;
}

} // namespace ftc
