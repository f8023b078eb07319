//===- Gzip.cpp - Compressed data files -----------------------------------===//

#include "formats/tables/Gzip.h"

#include "support/Error.h"

#define ZLIB_CONST
#include <zlib.h>

using namespace ftc;

/// Rows that share a long prompt grow some tens of times, and a file that is
/// made to fill the disk 1,000 times.
static void checkExpansion(const Contents &contents, size_t packedBytes,
                           size_t unpackedBytes) {
  constexpr size_t freeBytes = 128 << 20, mostGrowth = 200;
  if (unpackedBytes > freeBytes + mostGrowth * packedBytes)
    refuse("{}: the gzip data unpacks to more than {} times its size; if you "
           "trust the file, unpack it first",
           contents.file, mostGrowth);
}

/// Removes one stream from the start of `rest`.
static void inflateMember(const Contents &contents, std::string_view &rest,
                          Spool &output) {
  constexpr int withGzipHeader = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, withGzipHeader) != Z_OK)
    throw std::bad_alloc();
  std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  std::string block(size_t{1} << 16, 0);
  for (int status = Z_OK; status != Z_STREAM_END;) {
    std::string_view input = rest.substr(0, block.size());
    stream.next_in = reinterpret_cast<const Bytef *>(input.data());
    stream.avail_in = input.size();
    stream.next_out = reinterpret_cast<Bytef *>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
      refuse("{}: the gzip data is {}; copy or download the file again",
             contents.file, status == Z_BUF_ERROR ? "cut short" : "damaged");
    output.append({block.data(), block.size() - stream.avail_out});
    input.remove_suffix(stream.avail_in);
    contents.spool->noteRead(input);
    rest.remove_prefix(input.size());
    checkExpansion(contents, contents.bytes.size() - rest.size(),
                   output.size());
  }
}

std::unique_ptr<Spool> ftc::unpackGzip(const Contents &contents) {
  auto output = std::make_unique<Spool>();
  // `cat` joins streams, and tapes pad them with zeros.
  for (std::string_view rest = contents.bytes;
       rest.find_first_not_of('\0') != rest.npos;)
    inflateMember(contents, rest, *output);
  return output;
}
