//===- PhaseFile.cpp - The IR after a phase, to edit and go on from -------===//

#include "tools/ftc/PhaseFile.h"

#include "dialects/model/ModelOps.h"
#include "passes/inspect/DumpText.h"
#include "passes/inspect/Repeats.h"
#include "support/Error.h"
#include "support/Files.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace ftc {

constexpr llvm::StringLiteral phaseAttrName = "ftc.after";
constexpr llvm::StringLiteral optionsAttrName = "ftc.compiled_for";
constexpr llvm::StringLiteral settingsAttrName = "ftc.compiled_in";

std::optional<size_t> findPhase(StringRef name) {
  for (auto [index, phase] : llvm::enumerate(getPhases()))
    if (phase.name == name)
      return index;
  return std::nullopt;
}

static DictionaryAttr listCompiledIn(const Settings &settings,
                                     MLIRContext *context) {
  NamedAttrList values;
  Json resolved = settings.resolved();
  for (const auto &[key, value] : resolved.items())
    if (settings.getKey(key).compiledIn)
      values.append(key, StringAttr::get(context, value.is_string()
                                                      ? value.get<std::string>()
                                                      : value.dump()));
  return values.getDictionary(context);
}

std::string PhaseFile::print(ModuleOp module, const Phase &phase,
                             StringRef compiledFor, const Settings &settings) {
  OwningOpRef<ModuleOp> copy = module.clone();
  mlir::Builder b(module.getContext());
  (*copy)->setAttr(phaseAttrName, b.getStringAttr(phase.name));
  (*copy)->setAttr(optionsAttrName, b.getStringAttr(compiledFor));
  (*copy)->setAttr(settingsAttrName, listCompiledIn(settings, b.getContext()));
  return printDump(*copy);
}

static OwningOpRef<ModuleOp> parseDump(const std::filesystem::path &path,
                                       MLIRContext &context) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(
          expandRepeats(readText(path), path.string()), path.string()),
      {});
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  SourceMgrDiagnosticHandler printer(sources, &context, stream);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    refuse("{}", StringRef(messages).rtrim().str());
  return module;
}

PhaseFile PhaseFile::read(const std::filesystem::path &path,
                          MLIRContext &context) {
  PhaseFile file{path, parseDump(path, context)};
  auto take = [&](StringRef name) {
    auto text = dyn_cast_or_null<StringAttr>((*file.module)->removeAttr(name));
    return text ? text.str() : "";
  };
  std::optional<size_t> phase = findPhase(take(phaseAttrName));
  if (!phase)
    refuse("--compile-from {}: its module's attribute {} names no phase. Start "
           "from a file that --dump-ir or --compile-to wrote",
           path.string(), phaseAttrName.str());
  file.phasesDone = *phase + 1;
  file.compiledFor = take(optionsAttrName);
  file.compiledIn = dyn_cast_or_null<DictionaryAttr>(
      (*file.module)->removeAttr(settingsAttrName));
  if (!file.compiledIn)
    file.compiledIn = DictionaryAttr::get(&context);
  return file;
}

void PhaseFile::requireSameSettings(const Settings &settings) const {
  for (NamedAttribute own : listCompiledIn(settings, compiledIn.getContext())) {
    auto theirs = compiledIn.getAs<StringAttr>(own.getName());
    if (theirs != own.getValue())
      settings.reject(
          own.getName().strref(),
          fmt::format("{} was written with {} = {}, which is compiled in. Use "
                      "that value, or write the file again",
                      path.string(), own.getName().str(),
                      theirs ? theirs.str() : "nothing"));
  }
}

static std::map<std::string, Type> listWeights(ModuleOp module) {
  std::map<std::string, Type> weights;
  for (auto variable : module.getOps<model::VariableOp>())
    if (variable.getInit())
      weights[variable.getSymName().str()] = variable.getType();
  return weights;
}

void PhaseFile::requireSameWeights(ModuleOp resumed, ModuleOp own) const {
  auto given = listWeights(resumed), wanted = listWeights(own);
  auto [extra, missing] = std::ranges::mismatch(given, wanted);
  if (given == wanted)
    return;
  bool isExtra = missing == wanted.end() ||
                 (extra != given.end() && extra->first < missing->first);
  refuse("--compile-from {}: it and the recipe differ in the weight '{}'. Give "
         "the recipe and the flags that it was written with",
         path.string(), (isExtra ? extra : missing)->first);
}

} // namespace ftc
