//===- LoadData.h - From a recipe's settings to its examples --------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_LOADDATA_H
#define FTC_RUNTIME_TASKS_TEXT_LOADDATA_H

#include "runtime/tasks/text/Dataset.h"
#include "runtime/tasks/text/RowEncoder.h"

namespace ftc {

/// What turns a recipe's rows and prompts into tokens.
struct Tokenization {
  Tokenizer tokenizer;
  std::shared_ptr<const RowEncoder> encoder;
  /// What made `encoder`.
  EncoderFactory createEncoder;
};

Tokenization loadTokenization(const Settings &settings,
                              EncoderFactory createEncoder);

struct TrainingData : Tokenization {
  /// Never empty.
  Dataset train;
  /// Present, and not empty, if `data.eval` is set.
  std::optional<Dataset> eval;
  /// The one that most rows of `data.train` have, or empty.
  std::string systemPrompt;
};

/// Rows that became no example stay counted with the set.
void keepExamples(const std::function<bool(size_t)> &isKept, Dataset &all);

/// Reads, checks and encodes every row that the run will use. `limits` is the
/// recipe document's field of that name, and `plannedBytes` is for
/// `ScratchMemory`.
TrainingData loadData(const Settings &settings, EncoderFactory createEncoder,
                      const Json &limits,
                      std::optional<uint64_t> plannedBytes = {});

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_LOADDATA_H
