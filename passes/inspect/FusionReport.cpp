//===- FusionReport.cpp - What was fused, and what was not ----------------===//

#include "passes/inspect/FusionReport.h"

#include "dialects/model/Declarations.h"
#include "dialects/model/Locations.h"
#include "passes/fuse/Boundaries.h"
#include "passes/inspect/DumpText.h"
#include "passes/inspect/KernelFacts.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc {

namespace {
struct FusionReporter {
  explicit FusionReporter(ModuleOp module)
      : symbols(module), names(nameValues(module)) {}

  void countCalls(func::FuncOp function, int64_t times);
  std::string describeDispatch(DispatchOp dispatch);
  std::string describeFunction(func::FuncOp function, int64_t times);

  SymbolTable symbols;
  DenseMap<Value, std::string> names;
  /// How often each function runs, callers first.
  llvm::MapVector<func::FuncOp, int64_t> calls;
  FusedBytes bytes;
  int64_t kernels = 0, libraryCalls = 0;
};
} // namespace

using CountedEntries =
    llvm::MapVector<std::string, int64_t, llvm::StringMap<unsigned>>;

static std::string listEntries(const CountedEntries &entries,
                               const char *lead) {
  std::string text;
  for (const auto &[entry, count] : entries)
    text += lead + (count > 1 ? fmt::format("{} x ", count) : "") + entry;
  return text;
}

void FusionReporter::countCalls(func::FuncOp function, int64_t times) {
  calls[function] += times;
  for (auto call : function.getOps<func::CallOp>())
    countCalls(symbols.lookup<func::FuncOp>(call.getCallee()), times);
}

std::string FusionReporter::describeDispatch(DispatchOp dispatch) {
  auto kernel = symbols.lookup<KernelOp>(dispatch.getKernel());
  std::string text = fmt::format("kernel {}: {}\n", kernel.getName().str(),
                                 describePlace(dispatch.getLoc()));
  auto reasons = dispatch->getAttrOfType<ArrayAttr>(reasonsAttrName);
  if (!reasons)
    return text +
           "    alone   it has loops of its own, which no other op can join\n";
  auto [fused, separate] = countFusedBytes(kernel);
  text += fmt::format("    fuses   {}\n    moves   {}, and saves {}\n",
                      listFusedOps(kernel), describeBytes(fused),
                      describeBytes(separate - fused));
  CountedEntries stores;
  for (auto [result, why] :
       llvm::zip(dispatch.getResults(), reasons.getAsRange<ArrayAttr>())) {
    std::string name = names.lookup(result);
    std::string entry =
        fmt::format("{}{}{}, since\n", name, name.empty() ? "" : " ",
                    describeTensor(result));
    for (StringRef reason : why.getAsValueRange<StringAttr>())
      entry += fmt::format("            - {}\n", reason.str());
    ++stores[entry];
  }
  return text + listEntries(stores, "    stores  ");
}

static std::string describeLibraryCall(Operation *op) {
  return fmt::format(
      "library {}: {}, to {}\n", op->getName().stripDialect().str(),
      describePlace(op->getLoc()), describeTensor(op->getResult(0)));
}

std::string FusionReporter::describeFunction(func::FuncOp function,
                                             int64_t times) {
  // Chunks of rows give equal entries.
  CountedEntries entries;
  for (Operation &op : function.front()) {
    if (auto dispatch = dyn_cast<DispatchOp>(op)) {
      ++entries[describeDispatch(dispatch)];
      kernels += times;
      FusedBytes own =
          countFusedBytes(symbols.lookup<KernelOp>(dispatch.getKernel()));
      if (dispatch->hasAttr(reasonsAttrName)) {
        bytes.fused += times * own.fused;
        bytes.separate += times * own.separate;
      }
    } else if (isLaunched(&op)) {
      ++entries[describeLibraryCall(&op)];
      libraryCalls += times;
    }
  }
  if (entries.empty())
    return "";
  return fmt::format("@{}{}\n{}\n", function.getName().str(),
                     times > 1 ? fmt::format(", called {} times", times) : "",
                     listEntries(entries, "  "));
}

std::string explainFusion(ModuleOp fused) {
  OwningOpRef<ModuleOp> module = nameKernels(fused);
  FusionReporter reporter(*module);
  for (auto function : module->getOps<func::FuncOp>())
    if (model::isPartOfStep(function))
      reporter.countCalls(function, 1);
  std::string text;
  for (auto [function, times] : reporter.calls)
    text += reporter.describeFunction(function, times);
  return fmt::format(
      "A full micro-batch and an update have {} kernels and {} library "
      "calls.\nThe "
      "fused kernels move {}, where a kernel for each op would move {}.\n\n{}",
      reporter.kernels, reporter.libraryCalls,
      describeBytes(reporter.bytes.fused),
      describeBytes(reporter.bytes.separate), text);
}

} // namespace ftc
