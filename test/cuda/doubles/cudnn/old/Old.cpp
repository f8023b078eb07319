//===- Old.cpp - A cuDNN that is too old for attention --------------------===//
//
// It is built as the library and as its main part. It has nothing but its
// version, so a newer cuDNN that is mixed with it can't work.
//
//===----------------------------------------------------------------------===//

#include <cstddef>

extern "C" size_t cudnnGetVersion() { return 91300; }
