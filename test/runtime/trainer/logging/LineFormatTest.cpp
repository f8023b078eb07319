//===- LineFormatTest.cpp - Format strings against Python's ---------------===//

#include "runtime/trainer/logging/LineFormat.h"
#include "test/runtime/TestDevice.h"

#include <cmath>

using namespace ftc;

TEST(LineFormat, GivesWhatPythonGives) {
  struct Case {
    FormatValue value;
    std::string spec, expected;
  };
  const Case cases[] = {{0.1, "", "0.1"},
                        {100.0, "", "100.0"},
                        {1e+16, "", "1e+16"},
                        {2e-05, "", "2e-05"},
                        {1234.5678, ".2f", "1234.57"},
                        {1234.5678, "12,.1f", "     1,234.6"},
                        {-1234.5, "012,.1f", "-0,001,234.5"},
                        {2e-05, ".2e", "2.00e-05"},
                        {2e-05, ".3g", "2e-05"},
                        {1000000.0, "G", "1E+06"},
                        {1.5, "#g", "1.50000"},
                        {0.256, ".1%", "25.6%"},
                        {12.0, ".3", "12.0"},
                        {123.0, ".3", "1.23e+02"},
                        {-0.001, "z.1f", "0.0"},
                        {2.5, "+.0f", "+2"},
                        {1.5, "*^8", "**1.5***"},
                        {1.5, "·<6", "1.5···"},
                        {-1.5, "=8", "-    1.5"},
                        {double(NAN), "6.2f", "   nan"},
                        {double(INFINITY), "F", "INF"},
                        {int64_t(7), "", "7"},
                        {int64_t(7), "05d", "00007"},
                        {int64_t(7), "<4", "7   "},
                        {int64_t(7), " d", " 7"},
                        {int64_t(7), ".1f", "7.0"},
                        {int64_t(1234567), ",", "1,234,567"},
                        {int64_t(1234567), "_d", "1_234_567"},
                        {int64_t(255), "#06x", "0x00ff"},
                        {int64_t(5), "b", "101"}};
  for (const auto &[value, spec, expected] : cases)
    EXPECT_EQ(formatLine("{x:" + spec + "}", {{"x", value}}), expected) << spec;
}

static const LineFields lineFields = {{"step", int64_t(3)}, {"loss", 0.5}};

TEST(LineFormat, KeepsTextAndDoubledBraces) {
  EXPECT_EQ(formatLine("{{{step}}} loss={loss}", lineFields), "{3} loss=0.5");
}

TEST(LineFormat, RefusesWhatPythonRefuses) {
  const std::pair<const char *, const char *> cases[] = {
      {"{los}", "did you mean 'loss'"}, {"{}", "unknown field"},
      {"{loss", "single '{'"},          {"loss}", "single '}'"},
      {"{loss:d}", "float 'loss'"},     {"{step:.2}", "integer 'step'"},
      {"{loss:.f}", "spec '.f'"},       {"{loss:5s}", "spec '5s'"}};
  for (auto [pattern, message] : cases)
    EXPECT_TRUE(throwsWith(message, [&] { formatLine(pattern, lineFields); }))
        << pattern;
}
