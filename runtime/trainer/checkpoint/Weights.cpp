//===- Weights.cpp - Matching files' tensors to variables -----------------===//

#include "runtime/trainer/checkpoint/Weights.h"

#include "formats/hub/Peft.h"
#include "runtime/trainer/checkpoint/TokenRows.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "support/Error.h"
#include "support/Glob.h"

#include <functional>
#include <list>
#include <set>

using namespace ftc;

namespace fs = std::filesystem;

static std::vector<fs::path> findShards(const ModelSource &source,
                                        const fs::path &indexPath) {
  SortedJson shards = readJsonObject<SortedJson>(indexPath)["weight_map"];
  if (!shards.is_object() || shards.empty())
    refuse("{}: expected a \"weight_map\" from tensors to files",
           indexPath.string());
  std::set<std::string> names;
  for (const SortedJson &shard : shards) {
    fs::path name = shard.is_string() ? shard.get<std::string>() : "";
    if (name.empty() || name.is_absolute() ||
        std::ranges::find(name, "..") != name.end())
      refuse("{}: the shard {} is not a file inside the model's folder",
             indexPath.string(), shard.dump());
    names.insert(name);
  }
  std::vector<fs::path> files;
  files.reserve(names.size());
  for (const std::string &name : names)
    files.push_back(source.require(name));
  return files;
}

std::vector<fs::path> ftc::findWeightFiles(const ModelSource &source) {
  if (auto single = source.find("model.safetensors"))
    return {*single};
  if (auto index = source.find("model.safetensors.index.json"))
    return findShards(source, *index);
  if (auto adapter = source.find(PeftConfig::weightsName))
    return {*adapter};
  source.requireKnownAbsent("model.safetensors");
  source.requireKnownAbsent("model.safetensors.index.json");
  // Looking for a .bin on the hub would download it.
  refuse(
      "model '{}' has no model.safetensors or model.safetensors.index.json. "
      "PyTorch's .bin files are not read: convert them with transformers' "
      "save_pretrained. To start from random weights, set model.init = random",
      source.name());
}

namespace {
/// Finds each variable's tensor, and collects what doesn't fit.
class TensorMatcher {
public:
  TensorMatcher(std::span<const Variable> variables,
                const ExtraTensors &extras);

  void offer(const StoredTensor &tensor);

  /// Null if the variable has no tensor that fits.
  const StoredTensor *match(const Variable &variable);

  /// A line for each problem, up to so many of each kind.
  std::string listProblems(size_t mostListed) const;

private:
  bool isIgnored(const std::string &name) const {
    return std::ranges::any_of(extras.ignored, [&](const std::string &pattern) {
      return matchesGlob(pattern, name);
    });
  }

  const ExtraTensors &extras;
  /// Nothing, then the first part of each variable's name.
  std::set<std::string> prefixes = {""};
  std::map<std::string, std::vector<StoredTensor>> candidates;
  std::map<std::string, std::vector<std::string>> problems;
};
} // namespace

TensorMatcher::TensorMatcher(std::span<const Variable> variables,
                             const ExtraTensors &extras)
    : extras(extras) {
  for (const Variable &variable : variables) {
    std::string name = variable.shortName();
    prefixes.insert(name.substr(0, name.find('.') + 1));
    candidates[name];
  }
}

void TensorMatcher::offer(const StoredTensor &tensor) {
  for (const std::string &prefix : prefixes) {
    std::string name = prefix + tensor.name;
    auto found = candidates.find(extras.untie(name));
    if (found != candidates.end())
      return found->second.push_back(tensor);
    if (isIgnored(name))
      return;
  }
  problems["unexpected"].push_back(tensor.name);
}

const StoredTensor *TensorMatcher::match(const Variable &variable) {
  auto decline = [&](const char *kind, std::string detail) {
    problems[kind].push_back(std::move(detail));
    return nullptr;
  };
  const std::vector<StoredTensor> &tensors = candidates[variable.shortName()];
  bool hasSlots = findTokenLayer(variable.name).has_value();
  if (tensors.empty())
    return hasSlots ? nullptr : decline("missing", variable.shortName());
  const StoredTensor &first = tensors.front();
  for (const StoredTensor &tensor : tensors) {
    if (!tensor.getFloatType())
      return decline("unsupported type",
                     fmt::format("{} is {}, not F32, BF16, F16 or F64",
                                 tensor.name, tensor.dtype));
    Shape padded = tensor.shape;
    if (hasSlots && !padded.empty() && !variable.shape.empty()) {
      if (padded[0] > variable.shape[0])
        return decline("no room",
                       fmt::format("{} needs adapter.token_rows = {}",
                                   tensor.name, padded[0]));
      padded[0] = variable.shape[0];
    }
    if (padded != variable.shape)
      return decline("wrong shape", fmt::format("{} is {}, not {}", tensor.name,
                                                formatShape(tensor.shape),
                                                formatShape(variable.shape)));
    if (&tensor != &first && !haveSameValues(first, tensor))
      return decline("tied", fmt::format("{} and {} are one parameter, but "
                                         "their values differ; give their "
                                         "local folder as model.from when you "
                                         "compile",
                                         first.name, tensor.name));
  }
  return &first;
}

std::string TensorMatcher::listProblems(size_t mostListed) const {
  std::string text;
  for (const auto &[kind, details] : problems) {
    for (size_t i = 0; i < std::min(details.size(), mostListed); ++i)
      text += fmt::format("\n  {}: {}", kind, details[i]);
    if (details.size() > mostListed)
      text += fmt::format("\n  {}: {} more", kind, details.size() - mostListed);
  }
  return text;
}

std::string ExtraTensors::untie(const std::string &name) const {
  std::optional<std::string> layer = findTokenLayer(name);
  auto tie = tied.find(layer ? *layer + ".weight" : name);
  if (tie == tied.end())
    return name;
  return layer ? getLayer(tie->second) + name.substr(layer->size())
               : tie->second;
}

namespace {
/// The tensors of some files, and the values of those made to go with them.
struct FileTensors {
  FileTensors(const Plan &plan, std::span<const fs::path> files);

  StoredTensor make(std::string name, Shape shape, std::vector<float> values) {
    std::span kept(made.emplace_back(std::move(values)));
    return {std::move(name),
            "F32",
            std::move(shape),
            {reinterpret_cast<const char *>(kept.data()), kept.size_bytes()}};
  }

  std::vector<StoredTensor> tensors;
  std::list<std::vector<float>> made;
  /// The file, or the folder of several.
  fs::path origin;
};
} // namespace

FileTensors::FileTensors(const Plan &plan, std::span<const fs::path> files)
    : origin(files.size() == 1 ? files[0] : files[0].parent_path()) {
  for (const fs::path &file : files) {
    std::vector<StoredTensor> found = readSafetensors(file);
    bool isPeft = std::ranges::any_of(found, [](const StoredTensor &tensor) {
      return tensor.name.starts_with(PeftConfig::prefix);
    });
    for (const StoredTensor &tensor :
         isPeft ? readAdapterTensors(file) : std::move(found)) {
      tensors.push_back(tensor);
      std::optional<std::string> layer = findTokenLayer(tensor.name);
      if (!isPeft || !layer)
        continue;
      const Variable *table = plan.find(*layer + ".weight");
      std::vector<int64_t> ids =
          readTokensOf(file, tensor, table ? table->shape[0] : INT64_MAX);
      tensors.push_back(make(
          fmt::format("{}.{}", getLayer(tensor.name), PeftConfig::tokensName),
          {std::ssize(ids)}, {ids.begin(), ids.end()}));
    }
  }
}

/// Matches all `variables`, and loads those that have the `role`.
static std::string matchAndLoad(Device &device, Role role,
                                std::span<const Variable> variables,
                                std::span<const StoredTensor> given,
                                const fs::path &origin,
                                const ExtraTensors &extras, bool partly) {
  TensorMatcher matcher(variables, extras);
  for (const StoredTensor &tensor : given)
    matcher.offer(tensor);

  std::vector<const StoredTensor *> tensors;
  tensors.reserve(variables.size());
  for (const Variable &variable : variables)
    tensors.push_back(matcher.match(variable));
  bool matchesAny = std::ranges::any_of(tensors, std::identity());
  if (std::string problems = matcher.listProblems(8);
      !problems.empty() && !(partly && matchesAny))
    refuse("the tensors in {} are not those that this trainer was compiled "
           "for:{}",
           origin.string(), problems);

  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable &variable = variables[i];
    if (variable.role != role || (partly && !tensors[i]))
      continue;
    if (findTokenLayer(variable.name))
      device.upload(
          variable, 0, variable.elements(), DType::F64,
          std::vector(variable.elements(), variable.init.value).data());
    if (tensors[i])
      uploadTensor(device, variable, *tensors[i]);
  }
  if (role == Role::Parameter)
    deriveCopies(device);
  return matcher.listProblems(SIZE_MAX);
}

static std::string loadFiles(Device &device, Role role,
                             std::span<const fs::path> files,
                             const ExtraTensors &extras, bool partly) {
  FileTensors given(device.plan, files);
  // PEFT may save the embeddings beside an adapter that never changed them.
  std::erase_if(given.tensors, [&](const StoredTensor &tensor) {
    const Variable *weight = device.plan.find(extras.untie(tensor.name));
    if (!weight || weight->role != Role::Base)
      return false;
    if (holdsTensor(device, *weight, tensor))
      return true;
    if (!partly)
      refuse("{} has another {} than the base, and the recipe doesn't train "
             "it; give its folder as model.from",
             given.origin.string(), tensor.name);
    return false;
  });
  return matchAndLoad(device, role, device.plan.withRole(role), given.tensors,
                      given.origin, extras, partly);
}

void ftc::loadVariables(Device &device, Role role,
                        std::span<const fs::path> files,
                        const ExtraTensors &extras) {
  loadFiles(device, role, files, extras, /*partly=*/false);
}

std::string ftc::loadMatchingVariables(Device &device, Role role,
                                       std::span<const fs::path> files,
                                       const ExtraTensors &extras) {
  return loadFiles(device, role, files, extras, /*partly=*/true);
}

void ftc::loadModel(Device &device, Role role,
                    std::span<const StoredTensor> tensors,
                    const fs::path &origin, const ExtraTensors &extras) {
  std::vector<Variable> variables = device.plan.withRole(Role::Base);
  bool isAdapted = !variables.empty();
  for (const Variable &parameter : device.plan.withRole(Role::Parameter))
    if (!isAdapted || !isAdapterTensor(parameter.name))
      variables.push_back(parameter);
  matchAndLoad(device, role, variables, tensors, origin, extras,
               /*partly=*/false);
}

void ftc::loadAdapter(Device &device, const fs::path &file,
                      const ExtraTensors &extras) {
  FileTensors given(device.plan, {&file, 1});
  std::vector<Variable> variables = device.plan.withRole(Role::Parameter);
  auto isModels = [](const auto &each) { return !isAdapterTensor(each.name); };
  std::erase_if(given.tensors, isModels);
  std::erase_if(variables, isModels);
  matchAndLoad(device, Role::Parameter, variables, given.tensors, file, extras,
               /*partly=*/false);
}

/// As segmentation_models_pytorch does: one channel gets the sum of the three,
/// and more take turns, scaled so that the response stays the same.
static std::vector<float> fitChannels(const StoredTensor &colour,
                                      int64_t channels) {
  constexpr int64_t colours = 3;
  std::vector<float> values(countElements(colour.shape)), fitted;
  convertFloats(colour.getFloatType().value(), colour.bytes.data(), DType::F32,
                values.data(), values.size());
  int64_t taps = colour.shape[2] * colour.shape[3];
  for (int64_t out = 0; out < colour.shape[0]; ++out)
    for (int64_t in = 0; in < channels; ++in)
      for (int64_t tap = 0; tap < taps; ++tap) {
        const float *red = &values[out * colours * taps + tap];
        fitted.push_back(channels == 1 ? red[0] + red[taps] + red[2 * taps]
                                       : red[in % colours * taps] * colours /
                                             float(channels));
      }
  return fitted;
}

void ftc::loadLayer(Device &device, Role role, const std::string &path,
                    std::span<const fs::path> files,
                    const ExtraTensors &extras) {
  std::vector<Variable> variables = device.plan.withRole(role);
  std::erase_if(variables, [&](const Variable &variable) {
    return !variable.name.starts_with(path + ".");
  });
  FileTensors given(device.plan, files);
  for (StoredTensor &tensor : given.tensors) {
    tensor.name = path + "." + tensor.name;
    const Variable *variable = device.plan.find(tensor.name);
    if (!variable || !variable->channelsLast || !tensor.getFloatType())
      continue;
    Shape colour = variable->shape;
    colour[1] = 3;
    if (tensor.shape == colour && tensor.shape != variable->shape)
      tensor = given.make(tensor.name, variable->shape,
                          fitChannels(tensor, variable->shape[1]));
  }
  matchAndLoad(device, role, variables, given.tensors, given.origin, extras,
               /*partly=*/false);
}
