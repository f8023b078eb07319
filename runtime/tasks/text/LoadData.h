//===- LoadData.h - From a recipe's settings to its examples --------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_LOADDATA_H
#define FTC_RUNTIME_TASKS_TEXT_LOADDATA_H

#include "runtime/tasks/text/Dataset.h"
#include "runtime/tasks/text/RowEncoder.h"

namespace ftc {

struct TrainingData {
  Tokenizer tokenizer;
  std::unique_ptr<RowEncoder> encoder;
  /// Never empty.
  Dataset train;
  /// Present, and not empty, if `data.eval` is set.
  std::optional<Dataset> eval;
  /// The one that most rows of `data.train` have, or empty.
  std::string systemPrompt;
};

/// Reads, checks and encodes every row that the run will use. `limits` is the
/// recipe document's field of that name.
TrainingData loadData(const Settings &settings, const Json &limits);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_LOADDATA_H
