//===- Png.cpp - PNG files, on libpng -------------------------------------===//

#include "formats/pictures/Codecs.h"
#include "support/Error.h"

#include <cstring>
#include <png.h>

using namespace ftc;
using namespace std::string_view_literals;

namespace {
struct Libpng {
  static const Libpng &get() {
    static const Libpng instance;
    return instance;
  }

  SharedLibrary library = loadCodec("libpng16.so.16", "libpng");
  // NOLINTBEGIN(readability-identifier-naming): the library's own names.
  FTC_IMPORT(png_create_info_struct);
  FTC_IMPORT(png_create_read_struct);
  FTC_IMPORT(png_create_write_struct);
  FTC_IMPORT(png_destroy_read_struct);
  FTC_IMPORT(png_destroy_write_struct);
  FTC_IMPORT(png_get_bit_depth);
  FTC_IMPORT(png_get_channels);
  FTC_IMPORT(png_get_color_type);
  FTC_IMPORT(png_get_eXIf_1);
  FTC_IMPORT(png_get_image_height);
  FTC_IMPORT(png_get_image_width);
  FTC_IMPORT(png_get_interlace_type);
  FTC_IMPORT(png_get_io_ptr);
  FTC_IMPORT(png_get_PLTE);
  FTC_IMPORT(png_get_tRNS);
  FTC_IMPORT(png_read_end);
  FTC_IMPORT(png_read_image);
  FTC_IMPORT(png_read_info);
  FTC_IMPORT(png_read_row);
  FTC_IMPORT(png_read_update_info);
  FTC_IMPORT(png_set_compression_level);
  FTC_IMPORT(png_set_expand_gray_1_2_4_to_8);
  FTC_IMPORT(png_set_IHDR);
  FTC_IMPORT(png_set_interlace_handling);
  FTC_IMPORT(png_set_packing);
  FTC_IMPORT(png_set_PLTE);
  FTC_IMPORT(png_set_read_fn);
  FTC_IMPORT(png_set_swap);
  FTC_IMPORT(png_set_write_fn);
  FTC_IMPORT(png_write_chunk);
  FTC_IMPORT(png_write_end);
  FTC_IMPORT(png_write_info);
  FTC_IMPORT(png_write_row);
  // NOLINTEND(readability-identifier-naming)
};

/// libpng's error handler must not return, and an exception unwinds its frames
/// as well as the usual longjmp does.
[[noreturn]] void refusePng(png_structp, const char *message) {
  refuse("it is a damaged PNG file: {}", message);
}

void ignorePngWarning(png_structp, const char *) {}

struct PngReader {
  ~PngReader() { api.png_destroy_read_struct(&png, &info, nullptr); }

  const Libpng &api = Libpng::get();
  png_structp png = api.png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                               refusePng, ignorePngWarning);
  png_infop info = api.png_create_info_struct(png);
};

struct PngWriter {
  ~PngWriter() { api.png_destroy_write_struct(&png, &info); }

  const Libpng &api = Libpng::get();
  png_structp png = api.png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr,
                                                refusePng, ignorePngWarning);
  png_infop info = api.png_create_info_struct(png);
};
} // namespace

/// The tEXt chunk of the files that a trainer writes.
constexpr std::string_view ownPngMark = "Software\0ftc trainer"sv;

static void takePngBytes(png_structp png, png_bytep to, size_t size) {
  auto &rest =
      *static_cast<std::string_view *>(Libpng::get().png_get_io_ptr(png));
  if (size > rest.size())
    refusePng(png, "it ends too soon");
  std::memcpy(to, rest.data(), size);
  rest.remove_prefix(size);
}

static void putPngBytes(png_structp png, png_bytep from, size_t size) {
  static_cast<std::string *>(Libpng::get().png_get_io_ptr(png))
      ->append(from, from + size);
}

/// Fills in all but the pixels, and asks for whole bytes, or for pairs in the
/// machine's order. `bytes` must outlast the reading.
static ClaimedSize readPngHeader(const PngReader &reader,
                                 std::string_view &bytes, Raster &raster) {
  const auto &[api, png, info] = reader;
  api.png_set_read_fn(png, &bytes, takePngBytes);
  api.png_read_info(png, info);
  if (api.png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
    png_colorp colors = nullptr;
    int count = 0;
    api.png_get_PLTE(png, info, &colors, &count);
    for (png_color color : std::span(colors, count))
      raster.palette.push_back(makeColor(color.red, color.green, color.blue));
    if (png_bytep alpha = nullptr;
        api.png_get_tRNS(png, info, &alpha, &count, nullptr))
      raster.paletteAlpha.assign(alpha, alpha + count);
    api.png_set_packing(png);
  } else if (api.png_get_bit_depth(png, info) < 8) {
    api.png_set_expand_gray_1_2_4_to_8(png);
  } else if (api.png_get_bit_depth(png, info) == 16) {
    raster.white = 65535;
    api.png_set_swap(png);
  }
  api.png_set_interlace_handling(png);
  api.png_read_update_info(png, info);
  return {api.png_get_image_height(png, info),
          api.png_get_image_width(png, info), api.png_get_channels(png, info)};
}

static void tryPng(std::string_view bytes) {
  PngReader reader;
  const auto &[api, png, info] = reader;
  Raster unused;
  ClaimedSize size = readPngHeader(reader, bytes, unused);
  bool isInterlaced = api.png_get_interlace_type(png, info);
  for (int pass = 0; pass < (isInterlaced ? 7 : 1); ++pass)
    for (int y = 0; y < size.height; ++y)
      api.png_read_row(png, nullptr, nullptr);
  api.png_read_end(png, info);
}

Raster ftc::decodePng(std::string_view bytes, const SizeListener &listener) {
  PngReader reader;
  const auto &[api, png, info] = reader;
  std::string_view rest = bytes;
  Raster raster;
  ClaimedSize claimed = readPngHeader(reader, rest, raster);
  if (claimed.needsTrial())
    tryPng(bytes);
  listener(claimed.height, claimed.width, claimed.channels);
  raster.pixels = claimed.allocate();
  Grid<uint16_t> &pixels = raster.pixels;
  std::vector<png_byte> narrow(raster.white == 255 ? pixels.values.size() : 0);
  std::vector<png_bytep> rows(pixels.height);
  for (int y = 0; y < pixels.height; ++y)
    rows[y] = narrow.empty() ? reinterpret_cast<png_bytep>(pixels.at(y, 0))
                             : &narrow[pixels.at(y, 0) - pixels.at(0, 0)];
  api.png_read_image(png, rows.data());
  api.png_read_end(png, info);
  std::ranges::copy(narrow, pixels.values.begin());

  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (api.png_get_eXIf_1(png, info, &size, &exif))
    raster.turn = readExifTurn({reinterpret_cast<const char *>(exif), size});
  return raster;
}

static void writePngHeader(const PngWriter &writer, const Raster &raster) {
  const auto &[api, png, info] = writer;
  int type = !raster.palette.empty() ? PNG_COLOR_TYPE_PALETTE
             : raster.isGrey()       ? PNG_COLOR_TYPE_GRAY
                                     : PNG_COLOR_TYPE_RGB;
  api.png_set_IHDR(png, info, raster.pixels.width, raster.pixels.height,
                   raster.white == 255 ? 8 : 16, type, PNG_INTERLACE_NONE,
                   PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  std::vector<png_color> colors;
  colors.reserve(raster.palette.size());
  for (Color color : raster.palette)
    colors.push_back({png_byte(getChannel(color, 0)),
                      png_byte(getChannel(color, 1)),
                      png_byte(getChannel(color, 2))});
  if (!colors.empty())
    api.png_set_PLTE(png, info, colors.data(), int(colors.size()));
  api.png_set_compression_level(png, 3);
  api.png_write_info(png, info);
  api.png_write_chunk(png, reinterpret_cast<png_const_bytep>("tEXt"),
                      reinterpret_cast<png_const_bytep>(ownPngMark.data()),
                      ownPngMark.size());
}

std::string ftc::encodePng(const Raster &raster) {
  std::string bytes;
  PngWriter writer;
  const auto &[api, png, info] = writer;
  api.png_set_write_fn(png, &bytes, putPngBytes, [](png_structp) {});
  writePngHeader(writer, raster);
  const Grid<uint16_t> &pixels = raster.pixels;
  std::vector<png_byte> row;
  for (int y = 0; y < pixels.height; ++y) {
    row.clear();
    for (uint16_t value : std::span(pixels.at(y, 0), pixels.at(y + 1, 0))) {
      if (raster.white > 255)
        row.push_back(value >> 8);
      row.push_back(value & 0xff);
    }
    api.png_write_row(png, row.data());
  }
  api.png_write_end(png, nullptr);
  return bytes;
}

bool ftc::isOwnPng(std::string_view bytes) {
  return bytes.find(ownPngMark) < bytes.find("IDAT");
}
