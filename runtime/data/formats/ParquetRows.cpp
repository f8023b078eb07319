//===- ParquetRows.cpp - The rows of a Parquet file -----------------------===//

#include "runtime/data/formats/RowReader.h"
#include "runtime/data/parquet/Plugin.h"
#include "support/Error.h"
#include "support/SharedLibrary.h"

using namespace ftc;

namespace {

class ParquetRows final : public RowReader {
public:
  explicit ParquetRows(Contents source) : contents(std::move(source)) {
    static const SharedLibrary library("libftc-parquet.so");
    if (!library)
      fail("{}: reading Parquet needs libftc-parquet.so, from ftc's share/ftc, "
           "and Arrow: {}. Add their folders to LD_LIBRARY_PATH",
           contents.file, library.getProblem());
    auto *open = library.get<decltype(ftcOpenParquet1)>("ftcOpenParquet1");
    file.reset(open(contents.bytes.data(), contents.bytes.size()));
  }

  std::optional<RowText> next() override {
    constexpr size_t releaseEvery = 8 << 20;
    RowText row{.line = ++rows};
    std::string problem;
    bool isRead = file->next(row.text, problem);
    if (!problem.empty())
      refuse("{}: the Parquet file is damaged or cut short; copy or download "
             "it again ({})",
             contents.file, problem);
    checkRowSize(contents, rows, row.text.size());
    // Only Arrow knows which bytes it has read.
    if ((bytesDecoded += row.text.size()) > releaseEvery) {
      bytesDecoded = 0;
      contents.spool->release();
    }
    return isRead ? std::optional(std::move(row)) : std::nullopt;
  }

private:
  Contents contents;
  std::unique_ptr<ParquetFile> file;
  size_t rows = 0, bytesDecoded = 0;
};

} // namespace

std::unique_ptr<RowReader> ftc::openParquetRows(Contents contents) {
  return std::make_unique<ParquetRows>(std::move(contents));
}
