//===- DumpText.cpp - A module, printed for a person ----------------------===//

#include "passes/inspect/DumpText.h"

#include "dialects/exec/ExecOps.h"
#include "dialects/model/Locations.h"
#include "passes/inspect/Repeats.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc {

static bool isLayerNumber(StringRef word) {
  return llvm::all_of(word, llvm::isDigit);
}

/// `state/m/model.layers.3.mlp.up_proj.weight` is `m.up_proj.weight.3`.
static std::string shortenVariableName(StringRef name) {
  SmallVector<StringRef> words, path, numbers;
  name.split(words, '/');
  for (StringRef word : llvm::split(words.pop_back_val(), '.'))
    (isLayerNumber(word) ? numbers : path).push_back(word);
  if (!words.empty() &&
      llvm::is_contained({"batch", "setting", "state"}, words[0]))
    words.erase(words.begin());
  llvm::append_range(words, ArrayRef(path).take_back(2));
  llvm::append_range(words, numbers);
  return llvm::join(words, ".");
}

/// For a function that all instances of a layer call.
static StringRef dropLayerNumbers(StringRef name) {
  while (name.contains('.') && isLayerNumber(name.rsplit('.').second))
    name = name.rsplit('.').first;
  return name;
}

static void nameBlockValues(Block &block, SymbolTable &symbols,
                            DenseMap<Value, std::string> &names) {
  auto setName = [&](Value value, std::string name) {
    if (!name.empty())
      names.try_emplace(value, std::move(name));
  };
  auto nameResultsAfter = [&](Operation &op, Block &body) {
    for (auto [result, inner] :
         llvm::zip(op.getResults(), body.getTerminator()->getOperands()))
      setName(result, names.lookup(inner));
  };
  for (Operation &op : block) {
    if (auto read = dyn_cast<ReadOp>(op)) {
      setName(read, shortenVariableName(read.getVariable()));
    } else if (auto call = dyn_cast<func::CallOp>(op)) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (callee && !callee.empty() &&
          !names.contains(callee.getNumArguments() ? callee.getArgument(0)
                                                   : Value())) {
        for (auto [argument, given] :
             llvm::zip(callee.getArguments(), call.getOperands()))
          // What else is passed has another name at the next call.
          names[argument] = given.getDefiningOp<ReadOp>()
                                ? dropLayerNumbers(names.lookup(given)).str()
                                : "";
        if (callee.getNumArguments())
          nameBlockValues(callee.front(), symbols, names);
      }
      if (callee && !callee.empty())
        nameResultsAfter(op, callee.front());
    } else if (auto fusion = dyn_cast<exec::FusionOp>(op)) {
      for (auto [argument, given] :
           llvm::zip(fusion.getBody()->getArguments(), fusion.getInputs()))
        setName(argument, names.lookup(given));
      nameBlockValues(*fusion.getBody(), symbols, names);
      nameResultsAfter(op, *fusion.getBody());
    } else if (!isa<ConstantOp>(op)) {
      // A dispatch knows the place of each op of its kernel.
      auto dispatch = dyn_cast<exec::DispatchOp>(op);
      auto places = dyn_cast<FusedLoc>(op.getLoc());
      for (OpResult result : op.getResults()) {
        Location place = op.getLoc();
        if (dispatch && places) {
          auto kernel = symbols.lookup<exec::KernelOp>(dispatch.getKernel());
          Operation *source =
              kernel.getYielded()[result.getResultNumber()].getDefiningOp();
          size_t own = source ? 1 + std::distance(kernel.getBody()->begin(),
                                                  source->getIterator())
                              : 0;
          if (own < places.getLocations().size())
            place = places.getLocations()[own];
        }
        setName(result, getRecipeName(place).str());
      }
    }
  }
}

DenseMap<Value, std::string> nameValues(ModuleOp module) {
  DenseMap<Value, std::string> names;
  SymbolTable symbols(module);
  for (bool isPublic : {true, false})
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic() == isPublic && !function.empty())
        nameBlockValues(function.front(), symbols, names);
  for (auto kernel : module.getOps<exec::KernelOp>())
    nameBlockValues(*kernel.getBody(), symbols, names);
  return names;
}

/// Empty where it would only be noise.
static std::string commentOn(Operation *op) {
  if (isa<ModuleOp, ReadOp, WriteOp, ConstantOp, exec::FusionOp>(op) ||
      op->hasTrait<OpTrait::IsTerminator>())
    return "";
  if (auto variable = dyn_cast<VariableOp>(op); variable && !variable.getInit())
    return "";
  // Generated code has many ops for each line.
  if (op->getParentOfType<ModuleOp>()->getParentOp() &&
      !isa<func::FuncOp>(op)) {
    Operation *last = op->getPrevNode() ? op->getPrevNode() : op->getParentOp();
    return describeLine(last->getLoc()) == describeLine(op->getLoc())
               ? ""
               : describeLine(op->getLoc());
  }
  return isa<exec::ProgramOp>(op->getParentOp()) ? describePlace(op->getLoc())
                                                 : describeLine(op->getLoc());
}

std::string printDump(ModuleOp module) {
  DenseMap<Value, std::string> names = nameValues(module);
  DenseMap<Operation *, std::string> comments;
  module.walk([&](Operation *op) { comments[op] = commentOn(op); });
  auto locate = [&](Value value) {
    return withRecipeName(UnknownLoc::get(module.getContext()),
                          value ? names.lookup(value) : "");
  };
  module.walk([&](Operation *op) {
    op->setLoc(locate(op->getNumResults() ? op->getResult(0) : Value()));
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(locate(argument));
  });

  std::string plain, text;
  AsmState::LocationMap positions;
  AsmState state(module,
                 OpPrintingFlags().assumeVerified().printNameLocAsPrefix(),
                 &positions);
  llvm::raw_string_ostream stream(plain);
  module->print(stream, state);
  DenseMap<size_t, StringRef> byLine;
  for (auto [op, position] : positions)
    byLine[position.first] = comments[op];
  size_t number = 0;
  for (StringRef line : llvm::split(plain, '\n')) {
    StringRef comment = byLine.lookup(++number);
    text +=
        line.str() + (comment.empty() ? "" : "  // " + comment.str()) + "\n";
  }
  return foldRepeats(text);
}

} // namespace ftc
