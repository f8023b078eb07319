//===- DataFile.cpp - A file of rows --------------------------------------===//

#include "formats/tables/DataFile.h"

#include "support/Text.h"

using namespace ftc;

std::string DataFile::getExtension() const {
  std::filesystem::path file = lowerAscii(name);
  return (file.extension() == ".gz" ? file.stem() : file).extension();
}
