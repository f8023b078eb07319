//===- Adapter.cpp - Merging a LoRA adapter into its base -----------------===//

#include "runtime/trainer/checkpoint/Adapter.h"

#include "runtime/trainer/checkpoint/Transfer.h"
#include "support/Error.h"

using namespace ftc;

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
  LowRankTerm(const Matrix &down, const Matrix &up, const PeftConfig &config)
      : left(config.isTransposed ? down.transposed() : up),
        right(config.isTransposed ? up.transposed() : down),
        scale(float(config.getScale())) {}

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

void MergedModel::download(const Variable &variable, size_t first, size_t count,
                           DType type, void *values) const {
  std::string layer = variable.name.substr(0, variable.name.rfind('.'));
  const Variable *down = plan.find(layer + std::string(downSuffix));
  if (!down || !variable.name.ends_with(".weight"))
    return device.download(variable, first, count, type, values);
  std::vector<float> wide(count);
  device.download(variable, first, count, DType::F32, wide.data());
  LowRankTerm(fetch(*down), fetch(*plan.find(layer + std::string(upSuffix))),
              config)
      .addTo(first, wide);
  convertFloats(DType::F32, wide.data(), type, values, count);
}

void ftc::saveMergedModel(const Device &device, const PeftConfig &config,
                          const std::filesystem::path &path, DType dtype,
                          uint64_t seed) {
  saveVariables(MergedModel(device, config), Role::Base, path, dtype, "", seed);
}

static std::map<std::string, Matrix>
readMatrices(const std::filesystem::path &path) {
  std::map<std::string, Matrix> matrices;
  for (const StoredTensor &tensor : readSafetensors(path)) {
    std::optional<DType> type = tensor.getFloatType();
    if (!type || tensor.shape.size() != 2 ||
        !tensor.name.starts_with(PeftConfig::prefix) ||
        !(tensor.name.ends_with(downSuffix) || tensor.name.ends_with(upSuffix)))
      refuse("{}: {} is no matrix of a LoRA on a linear layer; merge the "
             "adapter with PEFT, and give the merged model",
             path.string(), tensor.name);
    Matrix matrix{size_t(tensor.shape[0]), size_t(tensor.shape[1])};
    convertFloats(*type, tensor.bytes.data(), DType::F32, matrix.values.data(),
                  matrix.values.size());
    matrices.emplace(tensor.name.substr(PeftConfig::prefix.size()),
                     std::move(matrix));
  }
  return matrices;
}

void ftc::mergeAdapterFile(Device &device, const PeftConfig &config,
                           const std::filesystem::path &path) {
  std::map<std::string, Matrix> matrices = readMatrices(path);
  for (const auto &[name, matrix] : matrices) {
    std::string layer = name.substr(0, name.size() - downSuffix.size());
    auto down = matrices.find(layer + std::string(downSuffix));
    auto up = matrices.find(layer + std::string(upSuffix));
    if (down == matrices.end() || up == matrices.end())
      refuse("{}: {} lacks its other half", path.string(), name);
    if (name.ends_with(upSuffix))
      continue;
    LowRankTerm term(down->second, up->second, config);
    const Variable *weight = device.plan.find(layer + ".weight");
    if (!weight || !term.fits(weight->shape))
      refuse("{}: the adapter of {} fits no weight of the model; check "
             "base_model_name_or_path",
             path.string(), layer);
    std::vector<float> values(weight->elements());
    device.download(*weight, 0, values.size(), DType::F32, values.data());
    term.addTo(0, values);
    device.upload(*weight, 0, values.size(), DType::F32, values.data());
  }
  deriveCopies(device);
}
