//===- ImageFolder.h - The images under a folder, by name -----------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGEFOLDER_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGEFOLDER_H

#include <filesystem>
#include <map>
#include <vector>

namespace ftc {

/// From a name (a path within the folder, less its extension) to the files that
/// have it. Hidden files, and those not named as pictures are, are left out.
using ImageFolder = std::map<std::string, std::vector<std::filesystem::path>>;

ImageFolder listImages(const std::filesystem::path &folder);

/// Valid UTF-8 in NFC, so that a name is the same whichever system wrote it.
std::string normalizeName(std::string_view name);

/// `name` less its extension, if that is a picture's.
std::string dropImageExtension(const std::string &name);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGEFOLDER_H
