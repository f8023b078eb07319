//===- Split.cpp - Which pairs a fraction holds out -----------------------===//

#include "runtime/tasks/images/Split.h"

#include "runtime/tasks/HoldOut.h"

#include <algorithm>
#include <array>
#include <map>

using namespace ftc;

namespace {
struct SplitGroup {
  std::set<size_t> classes;
  bool isHeldOut = false;
};

class ClassBalancer {
public:
  explicit ClassBalancer(std::map<uint64_t, SplitGroup> &groups)
      : groups(groups) {
    for (const auto &[key, group] : groups)
      for (size_t label : group.classes)
        ++holders[label][group.isHeldOut];
  }

  void balance();

private:
  void move(SplitGroup &group);
  /// Whether its side would still have each of its classes.
  bool canLeave(const SplitGroup &group) const;
  /// Moves the first group on that side that `suits`, if there is one.
  template <typename Predicate>
  bool moveFirst(bool isHeldOut, Predicate suits);

  /// In the order of their keys, which neither names nor positions decide.
  std::map<uint64_t, SplitGroup> &groups;
  /// For each class, how many trained and how many held-out groups have it.
  std::map<size_t, std::array<size_t, 2>> holders;
};
} // namespace

void ClassBalancer::move(SplitGroup &group) {
  for (size_t label : group.classes) {
    --holders[label][group.isHeldOut];
    ++holders[label][!group.isHeldOut];
  }
  group.isHeldOut = !group.isHeldOut;
}

bool ClassBalancer::canLeave(const SplitGroup &group) const {
  return std::ranges::all_of(group.classes, [&](size_t label) {
    return holders.at(label)[group.isHeldOut] > 1;
  });
}

template <typename Predicate>
bool ClassBalancer::moveFirst(bool isHeldOut, Predicate suits) {
  for (auto &[key, group] : groups)
    if (group.isHeldOut == isHeldOut && suits(group)) {
      move(group);
      return true;
    }
  return false;
}

void ClassBalancer::balance() {
  auto isSpare = [&](const SplitGroup &group) { return canLeave(group); };
  // Each move is answered by one the other way, which keeps the fraction.
  for (const auto &[label, count] : holders) {
    if (count[false] > 0)
      continue;
    moveFirst(true, [&](const SplitGroup &group) {
      return group.classes.contains(label);
    });
    moveFirst(false, isSpare);
  }
  for (const auto &[label, count] : holders)
    if (count[true] == 0 && moveFirst(false, [&](const SplitGroup &group) {
          return group.classes.contains(label) && canLeave(group);
        }))
      moveFirst(true, isSpare);
}

std::vector<bool>
ftc::chooseHeldOutWithClasses(std::span<const SplitMember> members,
                              double fraction) {
  std::vector<bool> plain = chooseHeldOut(
      members.size(), [&](size_t index) { return members[index].group; },
      fraction);
  std::map<uint64_t, SplitGroup> groups;
  for (size_t index = 0; index < members.size(); ++index) {
    const auto &[key, classes] = members[index];
    groups[key].classes.insert(classes.begin(), classes.end());
    groups[key].isHeldOut = plain[index];
  }
  ClassBalancer(groups).balance();
  std::vector<bool> balanced;
  for (const SplitMember &member : members)
    balanced.push_back(groups[member.group].isHeldOut);
  // Every group may have a class of its own, and then none can be spared.
  size_t held = std::ranges::count(balanced, true);
  return held > 0 && held < members.size() ? balanced : plain;
}
