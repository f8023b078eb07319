//===- OpenRows.cpp - Opening a data file, and telling its format ---------===//

#include "formats/tables/Gzip.h"
#include "formats/tables/RowReader.h"
#include "support/Error.h"
#include "support/Recode.h"
#include "support/Text.h"

#include <cstring>
#include <fstream>

namespace fs = std::filesystem;
using namespace ftc;

constexpr size_t blockBytes = 1 << 16;

void ftc::checkRowSize(const Contents &contents, size_t line, size_t bytes) {
  if (bytes > maxRowBytes)
    refuse("{}:{}: this row is longer than {} MiB; shorten it or, if it holds "
           "many examples, give each a row",
           contents.file, line, maxRowBytes >> 20);
}

static void replaceSpool(Contents &contents, std::unique_ptr<Spool> spool) {
  contents.spool = std::move(spool);
  contents.bytes = contents.spool->bytes();
}

static std::unique_ptr<Spool> mapOrDrain(const fs::path &path) {
  if (!fs::is_fifo(path) && !fs::is_character_file(path))
    return std::make_unique<Spool>(MappedFile(path));
  auto spool = std::make_unique<Spool>();
  std::ifstream pipe(path, std::ios::binary);
  if (!pipe)
    refuse("{}: can't be read: {}", path.string(), std::strerror(errno));
  std::string block(blockBytes, 0);
  while (pipe.read(block.data(), blockBytes).gcount() > 0)
    spool->append(std::string_view(block).substr(0, pipe.gcount()));
  if (pipe.bad())
    fail("{}: reading failed: {}", path.string(), std::strerror(errno));
  return spool;
}

static bool isUtf8(const Contents &contents) {
  // By blocks, so that little of the file stays resident.
  constexpr size_t longestCharacter = 4;
  for (std::string_view rest = contents.bytes; !rest.empty();) {
    std::string_view block = rest.substr(0, blockBytes);
    size_t valid = std::min(findInvalidUtf8(block), block.size());
    if (valid == 0 || block.size() - valid >= longestCharacter)
      return false;
    contents.spool->noteRead(block);
    rest.remove_prefix(valid);
  }
  return true;
}

static void decodeText(Contents &contents, const ReadOptions &options) {
  size_t size = contents.bytes.size();
  std::optional<std::string> encoding = takeEncoding(contents.bytes);
  bool hasMark = contents.bytes.size() < size;
  if (!encoding && !hasMark && !(options.mixesEncodings && isUtf8(contents)))
    encoding = options.encoding;
  if (!encoding)
    return;
  auto output = std::make_unique<Spool>();
  recode(contents.bytes, *encoding, contents.file,
         [&](std::string_view text, std::string_view source) {
           output->append(text);
           contents.spool->noteRead(source);
         });
  replaceSpool(contents, std::move(output));
}

static void refuseOtherFormats(const Contents &contents) {
  using namespace std::string_view_literals;
  constexpr std::string_view arrow = "an Arrow file; save it as Parquet";
  constexpr std::tuple<size_t, std::string_view, std::string_view>
      signatures[] = {
          {0, "PK\x03\x04",
           "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
          {0, "\xD0\xCF\x11\xE0", "a spreadsheet; save it as CSV"},
          {0, "\x28\xB5\x2F\xFD",
           "compressed with zstd; unpack it, or use gzip"},
          {0,
           "\xFD"
           "7zXZ",
           "compressed with xz; unpack it, or use gzip"},
          {0, "BZh9", "compressed with bzip2; unpack it, or use gzip"},
          {257, "ustar\0"sv, "a tar archive; unpack it"},
          {257, "ustar  \0"sv, "a tar archive; unpack it"},
          {0, "ARROW1", arrow},
          {0, "\xFF\xFF\xFF\xFF", arrow},
          {0, "<!DOCTYPE html", "a web page; download the file itself"},
          {0, "<!doctype html", "a web page; download the file itself"},
          {0, "version https://git-lfs",
           "a Git LFS pointer; run `git lfs pull`"}};
  for (auto [offset, signature, what] : signatures)
    if (offset < contents.bytes.size() &&
        contents.bytes.substr(offset).starts_with(signature))
      refuse("{}: is {}", contents.file, what);
}

static bool isTable(std::string_view text, std::string_view extension) {
  std::string start(text.substr(0, 4096));
  std::erase_if(start, [](uint8_t c) { return c != '\t' && std::isspace(c); });
  start.erase(0, start.find_first_not_of('\t'));
  if (start.empty() || extension.find("json") != extension.npos)
    return false;
  // A table's title may start with a bracket.
  if (extension == ".csv" || extension == ".tsv")
    return !start.starts_with("{\"") && !start.starts_with("[{");
  return start[0] != '{' && start[0] != '[' &&
         start.find_first_of(",;\t|") < start.find('{');
}

static Contents unpack(const DataFile &file) {
  Contents contents{file.name};
  replaceSpool(contents, mapOrDrain(file.path));
  if (isGzip(contents.bytes))
    replaceSpool(contents, unpackGzip(contents));
  return contents;
}

bool ftc::needsEncoding(const DataFile &file) {
  Contents contents = unpack(file);
  return !contents.bytes.starts_with("PAR1") && !takeEncoding(contents.bytes) &&
         !isUtf8(contents);
}

std::unique_ptr<RowReader> ftc::openRows(const DataFile &file,
                                         const ReadOptions &options) {
  Contents contents = unpack(file);
  if (contents.bytes.starts_with("PAR1"))
    return openParquetRows(std::move(contents), options);
  refuseOtherFormats(contents);
  decodeText(contents, options);
  if (isTable(contents.bytes, file.getExtension()))
    return openTableRows(std::move(contents), options);
  return openJsonRows(std::move(contents));
}
