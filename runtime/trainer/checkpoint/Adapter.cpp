//===- Adapter.cpp - Exporting an adapter, and merging it into its base ---===//

#include "runtime/trainer/checkpoint/Adapter.h"

#include "runtime/trainer/checkpoint/TokenRows.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "support/Error.h"

using namespace ftc;

namespace fs = std::filesystem;

constexpr std::string_view downSuffix = ".lora_A.weight",
                           upSuffix = ".lora_B.weight";

namespace {
struct Matrix {
  size_t rows, columns;
  std::vector<float> values = std::vector<float>(rows * columns);

  Matrix transposed() const {
    Matrix result{columns, rows};
    for (size_t i = 0; i < values.size(); ++i)
      result.values[i % columns * rows + i / columns] = values[i];
    return result;
  }
};

/// What an adapter adds to one weight.
class LowRankTerm {
public:
  LowRankTerm(const Matrix &down, const Matrix &up, bool isTransposed,
              double scale)
      : left(isTransposed ? down.transposed() : up),
        right(isTransposed ? up.transposed() : down), scale(float(scale)) {}

  bool fits(const Shape &shape) const {
    return left.columns == right.rows &&
           shape == Shape{int64_t(left.rows), int64_t(right.columns)};
  }

  /// `values` are the weight's elements from `first` on.
  void addTo(size_t first, std::span<float> values) const;

private:
  Matrix left, right;
  float scale;
};

class MergedModel final : public VariableSource {
public:
  MergedModel(const Device &device, const PeftConfig &config)
      : VariableSource(device.plan), device(device), config(config) {}

  void download(const Variable &variable, size_t first, size_t count,
                DType type, void *values) const override;

private:
  Matrix fetch(const Variable &variable) const {
    Matrix matrix{size_t(variable.shape[0]), size_t(variable.shape[1])};
    device.download(variable, 0, variable.elements(), DType::F32,
                    matrix.values.data());
    return matrix;
  }

  void putTokenRows(const Variable &table, Stretch wanted, DType type,
                    char *values) const;

  const Device &device;
  const PeftConfig &config;
};
} // namespace

void LowRankTerm::addTo(size_t first, std::span<float> values) const {
  std::vector<float> sums;
  while (!values.empty()) {
    size_t row = first / right.columns, column = first % right.columns;
    size_t count = std::min(right.columns - column, values.size());
    sums.assign(count, 0);
    for (size_t k = 0; k < right.rows; ++k) {
      float factor = left.values[row * left.columns + k];
      const float *from = &right.values[k * right.columns + column];
#pragma clang loop vectorize(enable)
      for (size_t i = 0; i < count; ++i)
        sums[i] += factor * from[i];
    }
    for (size_t i = 0; i < count; ++i)
      values[i] += scale * sums[i];
    first += count;
    values = values.subspan(count);
  }
}

void MergedModel::putTokenRows(const Variable &table, Stretch wanted,
                               DType type, char *values) const {
  std::string layer = getLayer(table.name);
  std::vector<int64_t> tokens = listTrainedTokens(device, layer);
  for (size_t slot = 0; slot < tokens.size(); ++slot) {
    size_t width = table.shape[1], start = tokens[slot] * width;
    if (Stretch part = wanted.within({start, width}); part.count > 0)
      device.download(*findTokenRows(plan, layer),
                      slot * width + part.first - start, part.count, type,
                      values +
                          (part.first - wanted.first) * getByteWidth(type));
  }
}

void MergedModel::download(const Variable &variable, size_t first, size_t count,
                           DType type, void *values) const {
  std::string layer = getLayer(variable.name);
  bool isWeight = variable.name.ends_with(".weight");
  const Variable *down = plan.find(layer + std::string(downSuffix));
  if (!down || !isWeight) {
    device.download(variable, first, count, type, values);
    if (isWeight)
      putTokenRows(variable, {first, count}, type, static_cast<char *>(values));
    return;
  }
  std::vector<float> wide(count);
  device.download(variable, first, count, DType::F32, wide.data());
  LowRankTerm(fetch(*down), fetch(*plan.find(layer + std::string(upSuffix))),
              config.isTransposed, config.getScale())
      .addTo(first, wide);
  convertFloats(DType::F32, wide.data(), type, values, count);
}

void ftc::saveMergedModel(const Device &device, const PeftConfig &config,
                          const fs::path &path, DType dtype, uint64_t seed) {
  std::vector<SavedTensor> tensors =
      listSavedTensors(device, Role::Base, dtype);
  for (const SavedTensor &tensor :
       listSavedTensors(device, Role::Parameter, dtype))
    if (!isAdapterTensor(tensor.name))
      tensors.push_back(tensor);
  saveTensors(MergedModel(device, config), tensors, path, seed);
}

void ftc::loadMergedModel(Device &device, const fs::path &path) {
  initializeParameters(device, /*seed=*/0);
  // The base may be kept in the other 16-bit type, to which the nearest value
  // would undo the updates.
  for (const StoredTensor &tensor : readSafetensors(path))
    uploadTensor(device, *device.plan.find(tensor.name), tensor, /*seed=*/0);
  deriveCopies(device);
}

/// PEFT moves a layer's own weights aside when it wraps the layer.
static std::string nameBeneathAdapter(const Device &device,
                                      const std::string &weight) {
  std::string layer = getLayer(weight);
  const char *wrapper =
      device.plan.find(layer + std::string(downSuffix)) ? ".base_layer"
      : listTrainedTokens(device, layer).empty()        ? ""
                                                 : ".token_adapter.base_layer";
  return layer + wrapper + weight.substr(layer.size());
}

void ftc::saveAdapter(const Device &device, Adapter adapter,
                      const fs::path &folder, DType dtype, uint64_t seed) {
  std::vector<SavedTensor> tensors;
  auto add = [&](SavedTensor tensor, std::string name) {
    tensor.name = std::move(name);
    tensors.push_back(std::move(tensor));
  };
  const std::string prefix(PeftConfig::prefix);
  for (const SavedTensor &tensor :
       listSavedTensors(device, Role::Parameter, dtype)) {
    std::optional<std::string> layer = findTokenLayer(tensor.name);
    if (layer && tensor.name.ends_with(PeftConfig::tokensName)) {
      adapter.tokens[*layer] = listTrainedTokens(device, *layer);
      continue;
    }
    add(tensor, prefix + tensor.name);
    // transformers' own loader of adapters finds the rows only by this name,
    // which PEFT ignores.
    if (layer)
      add(tensor, tensor.name + ".default");
    for (const auto &[copy, original] : adapter.extras.tied)
      if (original == tensor.name) {
        add(tensor, prefix + copy);
        adapter.keepsTies = true;
      }
  }
  for (const SavedTensor &tensor : listSavedTensors(device, Role::Base))
    if (adapter.carried.contains(tensor.name))
      add(tensor, prefix + nameBeneathAdapter(device, tensor.name));

  saveTensors(device, tensors, folder / PeftConfig::weightsName, seed);
  writeFile(folder / PeftConfig::fileName, adapter.toJson().dump(2) + "\n");
  if (!adapter.baseHash.empty())
    writeFile(folder / PeftConfig::baseRecordName,
              Json{{"hash", adapter.baseHash}}.dump(2) + "\n");
}

static Matrix readMatrix(const StoredTensor &tensor, const fs::path &path) {
  if (!tensor.getFloatType() || tensor.shape.size() != 2)
    refuse("{}: {} is no matrix of floats", path.string(), tensor.name);
  Matrix matrix{size_t(tensor.shape[0]), size_t(tensor.shape[1])};
  tensor.read(0, matrix.values.size(), DType::F32, matrix.values.data());
  return matrix;
}

namespace {
/// Changes the parameters by the tensors of one adapter's file.
struct Merger {
  const Variable &findWeight(const std::string &layer, auto fits) const {
    const Variable *weight = device.plan.find(extras.untie(layer + ".weight"));
    if (!weight || weight->shape.size() != 2 || !fits(weight->shape))
      refuse("{}: the adapter of {} fits no weight of the model; check "
             "base_model_name_or_path",
             path.string(), layer);
    return *weight;
  }

  void mergeRows(const StoredTensor &tensor, const std::string &layer) const;
  void mergeTerm(const StoredTensor &half) const;

  Device &device;
  const PeftConfig &config;
  const fs::path &path;
  const ExtraTensors &extras;
  std::vector<StoredTensor> tensors = readAdapterTensors(path);
};
} // namespace

void Merger::mergeRows(const StoredTensor &tensor,
                       const std::string &layer) const {
  Matrix rows = readMatrix(tensor, path);
  const Variable &table = findWeight(layer, [&](const Shape &shape) {
    return shape[1] == int64_t(rows.columns);
  });
  std::vector<int64_t> tokens = readTokensOf(path, tensor, table.shape[0]);
  for (size_t i = 0; i < tokens.size(); ++i)
    device.upload(table, tokens[i] * rows.columns, rows.columns, DType::F32,
                  &rows.values[i * rows.columns]);
}

/// `half` is A or B, of a linear layer or of an embedding.
void Merger::mergeTerm(const StoredTensor &half) const {
  std::string name = half.name;
  size_t letter = name.find_last_of("AB"), end = name.rfind(".lora_");
  bool isDown = name[letter] == 'A';
  name[letter] = isDown ? 'B' : 'A';
  auto other = std::ranges::find(tensors, name, &StoredTensor::name);
  if (other == tensors.end())
    refuse("{}: {} lacks its other half", path.string(), half.name);
  if (!isDown)
    return;
  bool isEmbedding = name.ends_with(".lora_embedding_B");
  LowRankTerm term(readMatrix(half, path), readMatrix(*other, path),
                   config.isTransposed || isEmbedding, config.getScale());
  const Variable &weight =
      findWeight(name.substr(0, end),
                 [&](const Shape &shape) { return term.fits(shape); });
  std::vector<float> values(weight.elements());
  device.download(weight, 0, values.size(), DType::F32, values.data());
  term.addTo(0, values);
  device.upload(weight, 0, values.size(), DType::F32, values.data());
}

void ftc::mergeAdapterFile(Device &device, const PeftConfig &config,
                           const fs::path &path, const ExtraTensors &extras) {
  Merger merger{device, config, path, extras};
  for (const StoredTensor &tensor : merger.tensors)
    if (std::optional<std::string> layer = findTokenLayer(tensor.name))
      merger.mergeRows(tensor, *layer);
    else if (isAdapterTensor(tensor.name))
      merger.mergeTerm(tensor);
  deriveCopies(device);
}
