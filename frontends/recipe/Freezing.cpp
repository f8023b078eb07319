//===- Freezing.cpp - Which parameters are left untrained -----------------===//

#include "frontends/recipe/Freezing.h"

#include "frontends/recipe/Groups.h"
#include "support/Glob.h"
#include "support/Suggest.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

static std::string suggestLayer(const Tracer &tracer,
                                const std::string &pattern) {
  for (const auto &[copy, original] : tracer.findings.tiedTensors)
    if (isNamedBy(pattern, copy))
      return fmt::format("; '{}' is tied to '{}'", copy, original);
  std::vector<std::string> paths;
  for (VariableOp parameter : tracer.parameters) {
    StringRef path = parameter.getSymName();
    if (isNamedBy("*." + pattern, path.str()))
      return fmt::format("; did you mean '*.{}'?", pattern);
    for (; path.contains('.'); path = path.rsplit('.').first)
      paths.push_back(path.str());
    paths.push_back(path.str());
  }
  std::string hint = didYouMean(pattern, paths);
  return hint.empty() ? fmt::format("; the first is '{}'", paths.front())
                      : hint;
}

bool namesLayer(const std::string &pattern, const std::string &path) {
  return matchesGlob(pattern, path) || matchesGlob("*." + pattern, path);
}

bool liesInLayer(const std::string &pattern, const std::string &path) {
  return namesLayer(pattern, path) || namesLayer(pattern + ".*", path);
}

bool areTokenIds(Value indices) {
  auto read = indices.getDefiningOp<ReadOp>();
  return read && read.getVariable() == "batch/ids";
}

static std::string getLastName(const std::string &path) {
  return path.substr(path.rfind('.') + 1);
}

/// The model's layers that have parameters, or that share another's.
static std::set<std::string> listLayers(const Tracer &tracer) {
  std::set<std::string> layers;
  for (VariableOp parameter : tracer.parameters)
    if (!isAdapterTensor(parameter.getSymName()))
      layers.insert(getLayer(parameter.getSymName().str()));
  for (const auto &[copy, original] : tracer.findings.tiedTensors)
    layers.insert(getLayer(copy));
  return layers;
}

/// Refuses the patterns of the adapter's keys that have no effect.
static void checkPatterns(const Tracer &tracer, const Settings &settings) {
  std::set<std::string> layers = listLayers(tracer);
  auto matchesAny = [&](const std::string &pattern, auto matches) {
    return llvm::any_of(layers, std::bind_front(matches, pattern));
  };
  std::vector<std::string> names(layers.begin(), layers.end());
  llvm::append_range(names, llvm::map_range(layers, getLastName));
  for (const std::string &pattern : settings.getStrings("adapter.train_whole"))
    if (!matchesAny(pattern, liesInLayer))
      settings.reject("adapter.train_whole",
                      fmt::format("'{}' matches no layer with parameters{}",
                                  pattern, didYouMean(pattern, names)));
  if (!settings.hasValue("adapter.targets"))
    return;
  for (const std::string &pattern : settings.getStrings("adapter.targets"))
    if (!tracer.findings.targetsMatched.contains(pattern))
      settings.reject(
          "adapter.targets",
          fmt::format(
              "'{}' matches no linear layer{}", pattern,
              matchesAny(pattern, namesLayer)
                  ? fmt::format("; to train it, move it to train_whole = [{}]",
                                quoteString(pattern))
              : matchesAny(pattern, liesInLayer)
                  ? fmt::format("; did you mean '{}.*'?", pattern)
                  : didYouMean(pattern, names)));
}

/// A tied matrix is trained as one, whichever of its layers is listed.
static std::set<std::string> findWholeLayers(const Tracer &tracer) {
  std::set<std::string> whole = listLayers(tracer);
  std::erase_if(whole, [&](const std::string &layer) {
    return !tracer.isTrainedWhole(layer);
  });
  for (const auto &[copy, original] : tracer.findings.tiedTensors)
    if (whole.contains(getLayer(copy)) || whole.contains(getLayer(original)))
      whole.insert({getLayer(copy), getLayer(original)});
  return whole;
}

/// Trained rows reach lookups of tokens and products. If the table is used in
/// another way too, merging them into it would give another model.
static bool canTrainRows(VariableOp table) {
  WalkResult result = table->getParentOp()->walk([&](ReadOp read) {
    auto seesRows = [](Operation *user) {
      auto take = dyn_cast<TakeOp>(user);
      return take ? areTokenIds(take.getIndices()) ||
                        take.getIndices().getDefiningOp<CastOp>()
                  : isa<DotOp>(user);
    };
    return read.getVariable() != table.getSymName() ||
                   llvm::all_of(read->getUsers(), seesRows)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return !result.wasInterrupted();
}

static void checkAdaptedLayers(const Findings &findings,
                               const Settings &settings) {
  if (findings.adaptedLayers.empty())
    settings.reject("adapter.targets", "no repeated layer holds a linear one; "
                                       "list the layers to adapt");
  // adapter_config.json has one fan_in_fan_out, which merging follows.
  const auto &[first, isFirstTransposed] = *findings.adaptedLayers.begin();
  for (const auto &[layer, isTransposed] : findings.adaptedLayers)
    if (isTransposed != isFirstTransposed)
      settings.reject(
          "adapter.targets",
          fmt::format("of '{}' and '{}', one has a weight [in, out] and the "
                      "other [out, in]; list layers of only one sort",
                      first, layer));
}

void setBaseApart(Tracer &tracer, const Settings &settings) {
  if (!hasAdapter(settings))
    return;
  Findings &findings = tracer.findings;
  checkPatterns(tracer, settings);
  checkAdaptedLayers(findings, settings);

  std::set<std::string> layers = listLayers(tracer);
  std::set<std::string> whole = findWholeLayers(tracer);
  for (const std::string &layer : whole) {
    std::string last = getLastName(layer);
    bool isUnambiguous = llvm::all_of(layers, [&](const std::string &other) {
      return whole.contains(other) || !liesInLayer(last, other);
    });
    findings.wholeLayers.insert(isUnambiguous ? last : layer);
  }

  for (VariableOp parameter : tracer.parameters) {
    std::string name = parameter.getSymName().str(), layer = getLayer(name);
    if (findings.tokenLayers.contains(layer) &&
        (whole.contains(layer) || !canTrainRows(parameter)))
      findings.tokenLayers.erase(layer);
    if (!isAdapterTensor(name)) {
      if (!whole.contains(layer))
        parameter.setRole(Role::Base);
    } else if (name.ends_with(PeftConfig::tokensName)) {
      parameter.setFrozen(true);
      parameter.setBuffer(true);
    }
  }
  llvm::erase_if(tracer.parameters,
                 [](VariableOp op) { return op.getRole() == Role::Base; });
}

void freezeParameters(Tracer &tracer, const Settings &settings) {
  for (const std::string &pattern : settings.getStrings("model.freeze")) {
    bool matches = false;
    for (VariableOp parameter : tracer.parameters)
      if (isNamedBy(pattern, parameter.getSymName().str())) {
        parameter.setFrozen(true);
        matches = true;
      }
    if (!matches)
      settings.reject("model.freeze",
                      fmt::format("'{}' matches no parameter{}", pattern,
                                  suggestLayer(tracer, pattern)));
  }
  if (llvm::none_of(tracer.parameters,
                    [](VariableOp op) { return op.isTrainable(); }))
    settings.reject("model.freeze",
                    "every parameter is frozen, so there is nothing to train");
}

} // namespace ftc::recipe
