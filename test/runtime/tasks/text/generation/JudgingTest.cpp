//===- JudgingTest.cpp - Final answers, as a person reads them ------------===//

#include "runtime/tasks/text/generation/Judging.h"

#include <gtest/gtest.h>

using namespace ftc;

TEST(Judging, ReadsANumberWhateverMarksItUp) {
  std::pair<const char *, const char *> same[] = {{"$1,200.", "1200.0"},
                                                  {"35,", "35"},
                                                  {"\u22123", "-3"},
                                                  {"**9**.", "9"},
                                                  {"4kg", "4"},
                                                  {"3/4", "0.75"},
                                                  {"1/10", ".1"},
                                                  {"-\\dfrac{1}{8}", "-0.125"},
                                                  {"2{,}500", "2500"},
                                                  {"\\$6", "6"},
                                                  {"5 \\text{ miles}", "5"},
                                                  {"90^\\circ", "90"},
                                                  {"12\\%", "12"}};
  for (auto [given, expected] : same)
    EXPECT_TRUE(isSameAnswer(given, expected)) << given;
  std::pair<const char *, const char *> other[] = {
      {"1,2", "12"},      {"4kg", "4g"},  {"2x", "2"},
      {"2 million", "2"}, {"2*3", "23"},  {"1/0", "2/0"},
      {"3 or more", "3"}, {"2\\pi", "2"}, {"2\\frac{1}{2}", "10.5"},
      {"2^{3}", "23"},    {"-3", "3"},    {"", "0"}};
  for (auto [given, expected] : other)
    EXPECT_FALSE(isSameAnswer(given, expected)) << given;
}

TEST(Judging, ReadsOtherWaysToStateAnAnswer) {
  EXPECT_TRUE(isSameAnswer("12\u202f500", "12500"));
  EXPECT_TRUE(isSameAnswer("$x = 5$", "5"));
  EXPECT_TRUE(isSameAnswer("**New York**.", "New York"));
  EXPECT_TRUE(isSameAnswer("\\text{(B)}", "B"));
  EXPECT_FALSE(isSameAnswer("(B)", "C"));
  EXPECT_FALSE(isSameAnswer("x^{2}y", "x^{2y}"));
  EXPECT_FALSE(isSameAnswer("y = x", "z = x"));
  EXPECT_FALSE(isSameAnswer("x = 5", "y = 5"));
}

TEST(Judging, TellsAUnitFromAWordThatChangesTheValue) {
  for (const char *same : {"64 cm^2", "64 m/s", "64 m\u00b2", "6.4e1", "(64)",
                           "64 months", "$64$"})
    EXPECT_TRUE(isSameAnswer(same, "64")) << same;
  for (const char *other :
       {"64 millions", "64 lakh", "64 thirds", "64 squared", "64xy", "64!"})
    EXPECT_FALSE(isSameAnswer(other, "64")) << other;
  for (const char *other : {"29 cents", "29\u00a2", "\u20ac29"})
    EXPECT_FALSE(isSameAnswer(other, "$29.00")) << other;
  EXPECT_TRUE(isSameAnswer("29 dollars", "$29.00"));
  EXPECT_TRUE(isSameAnswer("\\frac12", "1/2"));
  EXPECT_TRUE(isSameAnswer("18KG", "18kg"));
}

TEST(Judging, TakesTheLastAnswerBeforeATextRunsOn) {
  Regex box(R"(\[(\d+)\])", "box"), marker(R"(A: (\S+))", "marker");
  EXPECT_EQ(judge(box, "[1], no,\n[2]", true, "[3] and [2]").verdict,
            "correct");
  EXPECT_EQ(judge(box, "[2], no, [1]", true, "[2]").verdict, "wrong");
  EXPECT_EQ(judge(marker, "A: 2\nQ: more\nA: 1", true, "A: 2").verdict,
            "correct");
}

TEST(Judging, NeverTakesACutAnswerForWhole) {
  Regex box(R"(\[(\d+)\])", "box"), marker(R"(A: (\S+))", "marker");
  EXPECT_EQ(judge(marker, "A: 12", false, "A: 12").verdict, "cut");
  EXPECT_EQ(judge(box, "[2] times", false, "[2]").verdict, "cut");
  EXPECT_EQ(judge(marker, "A: 12\nQ:", false, "A: 12").verdict, "correct");
}
