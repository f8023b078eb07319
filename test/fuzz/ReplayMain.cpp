//===- ReplayMain.cpp - The fuzz targets on saved inputs ------------------===//
//
// Prints what became of each file. Its folder's name is that of its target.
//
//===----------------------------------------------------------------------===//

#include "support/Files.h"
#include "test/fuzz/Targets.h"

#include <iostream>

int main(int argc, char **argv) {
  for (std::filesystem::path path : std::span(argv, argc).subspan(1)) {
    std::string target = path.parent_path().filename();
    std::string refusal = ftc::runFuzzTarget(target, ftc::readBytes(path));
    std::cout << target << '/' << path.filename().string() << ": "
              << (refusal.empty() ? "read" : "refused: " + refusal) << '\n';
  }
}
