//===- ImageFolder.cpp - The images under a folder, by name ---------------===//

#include "runtime/tasks/images/ImageFolder.h"

#include "support/Error.h"
#include "support/Text.h"
#include "support/Unicode.h"

#include <utf8proc.h>

using namespace ftc;

namespace fs = std::filesystem;

std::string ftc::normalizeName(std::string_view name) {
  std::string valid = repairUtf8(name);
  std::unique_ptr<void, void (*)(void *)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t *>(valid.c_str())),
      std::free);
  return composed ? static_cast<const char *>(composed.get()) : valid;
}

std::string ftc::dropImageExtension(const std::string &name) {
  // Formats that are not read count too, so that none is left out unnoticed.
  constexpr std::string_view extensions[] = {
      ".png", ".jpg",  ".jpeg", ".jpe",  ".jfif", ".tif", ".tiff", ".bmp",
      ".gif", ".webp", ".heic", ".avif", ".jp2",  ".pgm", ".ppm",  ".dcm"};
  std::string extension = lowerAscii(fs::path(name).extension());
  return std::ranges::count(extensions, extension)
             ? name.substr(0, name.size() - extension.size())
             : name;
}

ImageFolder ftc::listImages(const fs::path &folder) {
  ImageFolder images;
  try {
    fs::recursive_directory_iterator entry(
        folder, fs::directory_options::follow_directory_symlink);
    for (; entry != fs::recursive_directory_iterator(); ++entry) {
      const fs::path &path = entry->path();
      std::string leaf = path.filename();
      if (leaf.starts_with('.') || leaf == "__MACOSX" || leaf == "@eaDir") {
        entry.disable_recursion_pending();
      } else if (dropImageExtension(leaf) != leaf && !entry->is_directory()) {
        std::string name = path.lexically_relative(folder);
        images[normalizeName(dropImageExtension(name))].push_back(path);
      }
    }
  } catch (const fs::filesystem_error &error) {
    refuse("cannot list {}: {}", folder.string(), error.code().message());
  }
  for (auto &[name, files] : images)
    std::ranges::sort(files);
  return images;
}
