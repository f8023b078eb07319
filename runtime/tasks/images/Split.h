//===- Split.h - Which pairs a fraction holds out -------------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_SPLIT_H
#define FTC_RUNTIME_TASKS_IMAGES_SPLIT_H

#include <cstdint>
#include <set>
#include <span>
#include <vector>

namespace ftc {

struct SplitMember {
  /// Members of one group stay on one side.
  uint64_t group;
  /// Those that its mask has.
  std::set<size_t> classes;
};

/// As `chooseHeldOut`, and then groups change sides so that every class is
/// trained on, and is held out too where the training set can spare a group.
std::vector<bool> chooseHeldOutWithClasses(std::span<const SplitMember> members,
                                           double fraction);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_SPLIT_H
