//===- DTypeTest.cpp - Conversion between float types ---------------------===//

#include "support/DType.h"

#include <cmath>

using namespace ftc;

static uint16_t narrow(DType type, float value) {
  uint16_t bits = 0;
  convertFloats(DType::F32, &value, type, &bits, 1);
  return bits;
}

static float widen(DType type, uint16_t bits) {
  float value = 0;
  convertFloats(type, &bits, DType::F32, &value, 1);
  return value;
}

TEST(DType, KnowsTheLandmarksOfHalves) {
  EXPECT_EQ(widen(DType::F16, 0x3c00), 1);
  EXPECT_EQ(widen(DType::F16, 0xfbff), -65504);
  EXPECT_EQ(widen(DType::F16, 0x0001), 0x1p-24F);
  EXPECT_EQ(widen(DType::F16, 0x7c00), INFINITY);
  EXPECT_EQ(narrow(DType::F16, 65519), 0x7bff);
  EXPECT_EQ(narrow(DType::F16, 65520), 0x7c00);
  EXPECT_EQ(narrow(DType::F16, -1e9), 0xfc00);
  EXPECT_EQ(widen(DType::BF16, 0xc040), -3);
}

TEST(DType, RoundsEveryMidpointToEven) {
  for (auto [type, infinity] :
       {std::pair(DType::F16, 0x7c00), std::pair(DType::BF16, 0x7f80)}) {
    for (int bits = 0; bits + 1 < infinity; ++bits) {
      float low = widen(type, bits), high = widen(type, bits + 1);
      float middle = low + (high - low) / 2;
      ASSERT_EQ(narrow(type, low), bits);
      ASSERT_EQ(narrow(type, middle), bits + bits % 2);
      ASSERT_EQ(narrow(type, std::nextafter(middle, low)), bits);
      ASSERT_EQ(narrow(type, std::nextafter(middle, high)), bits + 1);
    }
    EXPECT_TRUE(std::isnan(widen(type, narrow(type, NAN))));
  }
}
