//===- Confusion.h - Scores from one confusion matrix ---------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_CONFUSION_H
#define FTC_RUNTIME_TASKS_IMAGES_CONFUSION_H

#include "formats/pictures/Grid.h"
#include "support/Json.h"

#include <optional>

namespace ftc {

/// Counts pixels over a whole set, so no score depends on how it was batched.
class Confusion {
public:
  /// Overall scores are means over the classes that the truth has, without
  /// `leftOut`.
  Confusion(std::vector<std::string> classes, std::optional<size_t> leftOut);

  void add(const Grid<int32_t> &truth, const Grid<int32_t> &prediction);

  /// Gives each rank the counts of all.
  void sumOverRanks();

  /// NaN stands for a score of a class that the truth doesn't have.
  Json getScores() const;
  std::vector<std::string> listScoreNames() const;

  /// Those scores, each class's `support` and the matrix itself.
  Json toJson() const;

private:
  struct Tally {
    double hits = 0, truth = 0, predicted = 0;
  };
  Tally tally(size_t index) const;

  std::vector<std::string> classes;
  std::optional<size_t> leftOut;
  /// By true class, then by predicted class.
  std::vector<std::vector<uint64_t>> counts;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_CONFUSION_H
