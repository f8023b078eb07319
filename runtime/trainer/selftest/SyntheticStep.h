//===- SyntheticStep.h - A training step on made-up inputs ----------------===//

#ifndef FTC_RUNTIME_TRAINER_SELFTEST_SYNTHETICSTEP_H
#define FTC_RUNTIME_TRAINER_SELFTEST_SYNTHETICSTEP_H

#include "runtime/core/device/Device.h"
#include "support/settings/Settings.h"

namespace ftc {

/// Runs a compiled recipe with no data and no weights.
class SyntheticStep {
public:
  /// `recipe` is the recipe document.
  SyntheticStep(Device &device, const Settings &settings, const Json &recipe);

  /// Gives the device random weights, the recipe's settings, and no state.
  void reset();

  /// Gives the device examples of uneven lengths, with so many tokens in all,
  /// or else so many images. With `only`, it gets just that one of the
  /// examples, and still the totals of all.
  Counts loadMicroBatch(int64_t tokens, std::optional<int32_t> only = {});

  /// A size for a micro-batch that is quick, and fills no tile or bucket
  /// exactly.
  int64_t getRaggedSize() const;
  int64_t getFullSize() const {
    return images ? device.plan.getBound(CountKind::Examples)
                  : device.plan.getBound(CountKind::Elements);
  }

  /// Some elements of a trained parameter. A model's may not all fit the host.
  struct Piece {
    const Variable *parameter;
    size_t first, count;
  };

  struct Result {
    double loss, norm;
    /// Those of the pieces, end to end, without the loss scale.
    std::vector<float> gradients;

    /// The largest relative error among these.
    double measureError(const Result &expected) const;
  };

  /// Loads a micro-batch, and computes its gradient from zero.
  Result measure(int64_t tokens);

  /// The pieces' elements, in the variables named `prefix` and the parameter.
  std::vector<float> read(const std::string &prefix = "") const;
  void setWeights(std::span<const float> values);

  double getMetric(const std::string &name) const;

  /// What repeating a step may change, under `train.deterministic`: nothing.
  double getRepeatLimit() const;

  Device &device;
  std::vector<Piece> pieces;
  /// Whether it computes in 16 bits.
  const bool isNarrow;
  /// The recipe document's, or null for text.
  const Json *const images;

private:
  Counts loadImages(int64_t count);

  const Settings &settings;
  int64_t vocabulary, longestExample;
  double lossScale;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SELFTEST_SYNTHETICSTEP_H
