//===- SplitTest.cpp - Holding out pairs of every class -------------------===//

#include "runtime/tasks/images/Split.h"

#include "support/Hash.h"

#include <gtest/gtest.h>

using namespace ftc;

/// Twenty members with class 0. The first `rare` have class 1 too.
static std::vector<SplitMember> makeMembers(uint64_t seed, size_t rare) {
  std::vector<SplitMember> members;
  for (size_t index = 0; index < 20; ++index) {
    members.push_back({mix({seed, index}), {0}});
    if (index < rare)
      members.back().classes.insert(1);
  }
  return members;
}

TEST(ImageSplit, PutsARareClassOnBothSides) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::vector<bool> held =
        chooseHeldOutWithClasses(makeMembers(seed, 2), 0.2);
    EXPECT_NE(held[0], held[1]) << seed;
    EXPECT_EQ(std::ranges::count(held, true), 4) << seed;
  }
}

TEST(ImageSplit, TrainsOnAClassThatOneGroupHas) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::vector<bool> held =
        chooseHeldOutWithClasses(makeMembers(seed, 1), 0.2);
    EXPECT_FALSE(held[0]) << seed;
    EXPECT_EQ(std::ranges::count(held, true), 4) << seed;
  }
}

TEST(ImageSplit, ExceedsTheFractionToHoldOutEveryClass) {
  std::vector<SplitMember> members;
  for (size_t index = 0; index < 6; ++index)
    members.push_back({index, {index / 2}});
  std::vector<bool> held = chooseHeldOutWithClasses(members, 0.1);
  for (size_t index = 0; index < 6; index += 2)
    EXPECT_NE(held[index], held[index + 1]);
}

TEST(ImageSplit, HoldsOutAGroupThoughNoneCanBeSpared) {
  std::vector<SplitMember> members = {{1, {0}}, {2, {1}}};
  std::vector<bool> held = chooseHeldOutWithClasses(members, 0.5);
  EXPECT_NE(held[0], held[1]);
}
