//===- ParquetRows.cpp - The rows of a Parquet file -----------------------===//

#include "formats/tables/RowReader.h"
#include "formats/tables/parquet/Plugin.h"
#include "support/Error.h"
#include "support/SharedLibrary.h"

using namespace ftc;

constexpr size_t maxArrowBytes = 512 << 20;

namespace {

class ParquetRows final : public RowReader {
public:
  ParquetRows(Contents source, const ReadOptions &options)
      : contents(std::move(source)) {
    static const SharedLibrary library("libftc-parquet.so");
    if (!library)
      fail("{}: reading Parquet needs libftc-parquet.so, from ftc's share/ftc, "
           "and Arrow: {}. Add their folders to LD_LIBRARY_PATH",
           contents.file, library.getProblem());
    auto *open = library.get<decltype(ftcOpenParquet3)>("ftcOpenParquet3");
    file.reset(open(contents.bytes.data(), contents.bytes.size(),
                    {maxRowBytes, maxArrowBytes},
                    /*parsesJson=*/!options.isFirstVersion));
  }

  std::optional<RowText> next() override {
    constexpr size_t releaseEvery = 8 << 20;
    RowText row{.line = ++rows};
    using enum ParquetFile::Outcome;
    ParquetFile::Outcome outcome = file->next(row.text);
    if (outcome == End)
      return std::nullopt;
    if (outcome == Damaged)
      refuse("{}: the Parquet file is damaged or cut short; copy or download "
             "it again ({})",
             contents.file, row.text);
    if (outcome == OutOfMemory)
      refuse("{}:{}: decoding this row and its pages takes more than {} MiB; "
             "save the file in smaller row groups, and with only the columns "
             "that the recipe names",
             contents.file, rows, maxArrowBytes >> 20);
    if (outcome == RowTooLong)
      checkRowSize(contents, rows, SIZE_MAX);
    // Only Arrow knows which bytes it has read.
    if ((bytesDecoded += row.text.size()) > releaseEvery) {
      bytesDecoded = 0;
      contents.spool->release();
    }
    return row;
  }

private:
  Contents contents;
  std::unique_ptr<ParquetFile> file;
  size_t rows = 0, bytesDecoded = 0;
};

} // namespace

std::unique_ptr<RowReader> ftc::openParquetRows(Contents contents,
                                                const ReadOptions &options) {
  return std::make_unique<ParquetRows>(std::move(contents), options);
}
