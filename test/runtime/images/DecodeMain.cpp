//===- DecodeMain.cpp - Shows tests what the decoders read ----------------===//

#include "runtime/images/Raster.h"
#include "runtime/logging/Console.h"
#include "support/Error.h"
#include "support/Json.h"

using namespace ftc;

static Json describeFile(const char *path) {
  try {
    Raster raster = readRaster(path);
    const Grid<uint16_t> &pixels = raster.pixels;
    return {{"shape", {pixels.height, pixels.width, pixels.channels}},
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
