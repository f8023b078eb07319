//===- DecodeMain.cpp - Shows tests what the decoders read ----------------===//

#include "formats/pictures/Raster.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Json.h"

#include <numeric>

using namespace ftc;

constexpr size_t mostValuesShown = 1 << 24;

static Json describeFile(const char *path) {
  try {
    Raster raster = readRaster(path);
    const Grid<uint16_t> &pixels = raster.pixels;
    Json shape = {pixels.height, pixels.width, pixels.channels};
    if (pixels.values.size() > mostValuesShown)
      return {{"shape", shape},
              {"sum", std::reduce(pixels.values.begin(), pixels.values.end(),
                                  uint64_t{0})}};
    return {{"shape", shape},
            {"values", pixels.values},
            {"white", raster.white},
            {"palette", raster.palette}};
  } catch (const InputError &error) {
    return {{"error", error.what()}};
  }
}

/// Prints a line of JSON for each file that it is given.
int main(int argc, char **argv) {
  for (const char *path : std::span(argv, argc).subspan(1))
    printOutput(describeFile(path).dump());
}
