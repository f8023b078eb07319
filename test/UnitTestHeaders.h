//===- UnitTestHeaders.h - Precompiled for the unit tests -----------------===//

#include "cmake/StandardHeaders.h"

#include <gtest/gtest.h>
