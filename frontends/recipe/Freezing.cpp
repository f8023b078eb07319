//===- Freezing.cpp - Which parameters are left untrained -----------------===//

#include "frontends/recipe/Freezing.h"

#include "frontends/recipe/Groups.h"
#include "support/Suggest.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

static std::string suggestLayer(const Tracer &tracer,
                                const std::string &pattern) {
  for (const auto &[copy, original] : tracer.findings.tiedTensors)
    if (isNamedBy(pattern, copy))
      return std::format("; '{}' is tied to '{}'", copy, original);
  std::vector<std::string> paths;
  for (VariableOp parameter : tracer.parameters) {
    StringRef path = parameter.getSymName();
    if (isNamedBy("*." + pattern, path.str()))
      return std::format("; did you mean '*.{}'?", pattern);
    for (; path.contains('.'); path = path.rsplit('.').first)
      paths.push_back(path.str());
    paths.push_back(path.str());
  }
  std::string hint = didYouMean(pattern, paths);
  return hint.empty() ? std::format("; the first is '{}'", paths.front())
                      : hint;
}

void setBaseApart(Tracer &tracer, const Settings &settings) {
  if (!hasAdapter(settings))
    return;
  const Findings &findings = tracer.findings;
  if (settings.hasValue("adapter.targets"))
    for (const std::string &pattern : settings.getStrings("adapter.targets"))
      if (!findings.targetsMatched.contains(pattern))
        settings.reject("adapter.targets",
                        std::format("'{}' matches no linear layer{}", pattern,
                                    suggestLayer(tracer, pattern)));
  if (findings.adaptedLayers.empty())
    settings.reject("adapter.targets", "no repeated layer holds a linear one; "
                                       "list the layers to adapt");
  // adapter_config.json has one fan_in_fan_out, which merging follows.
  const auto &[first, isFirstTransposed] = *findings.adaptedLayers.begin();
  for (const auto &[layer, isTransposed] : findings.adaptedLayers)
    if (isTransposed != isFirstTransposed)
      settings.reject(
          "adapter.targets",
          std::format("of '{}' and '{}', one has a weight [in, out] and the "
                      "other [out, in]; list layers of only one sort",
                      first, layer));
  for (VariableOp parameter : tracer.parameters) {
    auto [layer, half] = parameter.getSymName().rsplit(".lora_");
    if (half.empty() || !findings.adaptedLayers.contains(layer.str()))
      parameter.setRole(Role::Base);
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
                      std::format("'{}' matches no parameter{}", pattern,
                                  suggestLayer(tracer, pattern)));
  }
  if (llvm::none_of(tracer.parameters,
                    [](VariableOp op) { return op.isTrainable(); }))
    settings.reject("model.freeze",
                    "every parameter is frozen, so there is nothing to train");
}

} // namespace ftc::recipe
