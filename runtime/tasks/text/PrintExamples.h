//===- PrintExamples.h - The output of `TRAINER data` ---------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_PRINTEXAMPLES_H
#define FTC_RUNTIME_TASKS_TEXT_PRINTEXAMPLES_H

#include "runtime/tasks/text/Dataset.h"

#include <ostream>

namespace ftc {

enum class ExampleStyle {
  /// A line per example, with `ids`, `trained`, `weight` and `line`. A pair
  /// adds `rejected_ids`, `rejected_trained` and `shared`.
  JsonLines,
  /// Text, with trained spans in green.
  Color,
  /// Text, with trained spans between ⟦ and ⟧.
  Marked,
};

/// `Color` if standard output is a terminal and `NO_COLOR` is unset.
ExampleStyle textStyleForStandardOutput();

/// Prints every example in file order, and stops early if `out` fails.
void printExamples(std::ostream &out, const Dataset &data,
                   const Tokenizer &tokenizer, ExampleStyle style);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_PRINTEXAMPLES_H
