//===- Declarations.cpp - A module's counts and entry functions -----------===//

#include "dialects/model/Declarations.h"

#include "dialects/model/ModelOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace ftc::model {

namespace {
/// A dictionary on the module, from names to the words of an enumeration.
template <typename Kind>
struct Table {
  DictionaryAttr read(ModuleOp module) const {
    auto table = module->getAttrOfType<DictionaryAttr>(name);
    return table ? table : DictionaryAttr::get(module.getContext());
  }

  void set(ModuleOp module, StringRef key, Kind kind) const {
    NamedAttrList table(read(module));
    table.set(key, StringAttr::get(module.getContext(), words[size_t(kind)]));
    module->setAttr(name, table.getDictionary(module.getContext()));
  }

  std::optional<Kind> parse(Attribute value) const {
    auto word = dyn_cast_if_present<StringAttr>(value);
    const auto *found = llvm::find(words, word ? word.getValue() : "");
    return found == words.end() ? std::nullopt
                                : std::optional(Kind(found - words.begin()));
  }

  LogicalResult verify(Operation *op, Attribute value) const {
    auto table = dyn_cast<DictionaryAttr>(value);
    if (isa<ModuleOp>(op) && table &&
        llvm::all_of(table, [&](NamedAttribute entry) {
          return parse(entry.getValue()).has_value();
        }))
      return success();
    return op->emitError() << name << " maps a module's names to one of "
                           << llvm::join(words, ", ");
  }

  StringLiteral name;
  /// In the order of the enumeration.
  std::array<StringRef, 4> words;
};
} // namespace

constexpr Table<CountKind> counts{
    "model.counts", {"examples", "elements", "selection", "repetition"}};
constexpr Table<EntryKind> entries{
    "model.entries", {"micro_batch", "step", "inference", "setup"}};

void declareCount(ModuleOp module, StringRef name, CountKind kind) {
  counts.set(module, name, kind);
}

SmallVector<std::pair<StringRef, CountKind>> getCounts(ModuleOp module) {
  return llvm::map_to_vector(counts.read(module), [](NamedAttribute count) {
    return std::pair(count.getName().getValue(),
                     counts.parse(count.getValue()).value());
  });
}

std::optional<CountKind> findCountKind(ModuleOp module, StringRef name) {
  return counts.parse(counts.read(module).get(name));
}

void declareEntry(Operation *function, EntryKind kind) {
  entries.set(cast<ModuleOp>(function->getParentOp()),
              SymbolTable::getSymbolName(function), kind);
}

std::optional<EntryKind> findEntryKind(Operation *function) {
  DictionaryAttr table = entries.read(cast<ModuleOp>(function->getParentOp()));
  return entries.parse(table.get(SymbolTable::getSymbolName(function)));
}

static LogicalResult verifyCounts(ModuleOp module) {
  if (findCountKind(module, exampleCount) != CountKind::Examples)
    return module.emitError("model.counts must declare the examples");
  for (VariableOp variable : module.getOps<VariableOp>())
    for (const Axis &axis : variable.getType().getAxes())
      if (axis.isDynamic() && !findCountKind(module, axis.count))
        return variable.emitOpError("follows the count ")
               << axis.count << ", which model.counts lacks";
  return success();
}

static LogicalResult verifyEntries(ModuleOp module) {
  for (NamedAttribute entry : entries.read(module)) {
    Operation *function = module.lookupSymbol(entry.getName());
    if (!function || function->getNumRegions() == 0 ||
        SymbolTable::getSymbolVisibility(function) !=
            SymbolTable::Visibility::Public)
      return module.emitError("model.entries names ")
             << entry.getName() << ", which is no public function";
  }
  return success();
}

LogicalResult ModelDialect::verifyOperationAttribute(Operation *op,
                                                     NamedAttribute attribute) {
  if (attribute.getName() == counts.name)
    return success(succeeded(counts.verify(op, attribute.getValue())) &&
                   succeeded(verifyCounts(cast<ModuleOp>(op))));
  if (attribute.getName() == entries.name)
    return success(succeeded(entries.verify(op, attribute.getValue())) &&
                   succeeded(verifyEntries(cast<ModuleOp>(op))));
  return success();
}

} // namespace ftc::model
