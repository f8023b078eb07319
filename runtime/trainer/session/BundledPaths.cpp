//===- BundledPaths.cpp - Paths that move with a bundle -------------------===//

#include "runtime/trainer/session/BundledPaths.h"

using namespace ftc;

static void anchorEach(Json &values) {
  // Iterating over a single value gives that value.
  for (Json &value : values)
    if (auto *path = value.get_ptr<std::string *>();
        path && path->starts_with(bundleMark))
      *path = std::filesystem::read_symlink("/proc/self/exe").parent_path() /
              path->substr(bundleMark.size());
}

void ftc::anchorBundledPaths(Json &recipe) {
  for (Json &setting : recipe.at("settings"))
    for (const char *field : {"folder", "compiled"})
      if (setting.contains(field))
        anchorEach(setting[field]);
  if (recipe.contains("pretrained_layers"))
    anchorEach(recipe["pretrained_layers"]);
}
