//===- PluginFile.cpp - A shared library of passes ------------------------===//

#include "passes/extension/PluginFile.h"

#include "include/ftc/Plugin.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/SharedLibrary.h"
#include "support/Suggest.h"

#include <elf.h>

namespace ftc {

namespace {
/// Only collects, since a plugin may have been built without exceptions.
struct PassCollector final : PluginRegistry {
  void addPass(const char *hook, PassFactory create) override {
    passes.push_back({.hook = hook ? hook : "", .create = create});
  }
  std::vector<PluginPass> passes;
};
} // namespace

[[noreturn]] static void refusePlugin(const std::filesystem::path &path,
                                      const std::string &reason) {
  refuse("--load-pass-plugin {}: {}", path.string(), reason);
}

static const PluginInfo &openPlugin(const std::filesystem::path &path) {
  const std::string cure =
      "Build it against this ftc, as docs/fusions.md shows";
  if (!std::filesystem::is_regular_file(path))
    refusePlugin(path, "there is no such file. Name the plugin's .so");
  // The loader crashes on a library that is cut short. Its table of sections
  // comes last.
  MappedFile file(path);
  Elf64_Ehdr header{};
  file.bytes().copy(reinterpret_cast<char *>(&header), sizeof header);
  if (!file.bytes().starts_with(ELFMAG) ||
      file.bytes().size() <
          header.e_shoff + uint64_t(header.e_shnum) * header.e_shentsize)
    refusePlugin(path, "this is not a whole shared library. " + cure);

  // The loader would search its own folders for a bare name.
  SharedLibrary library(std::filesystem::absolute(path));
  if (!library)
    refusePlugin(path, library.getProblem() + ". " + cure);
  auto *getInfo = library.find<decltype(ftcGetPluginInfo)>("ftcGetPluginInfo");
  const PluginInfo *info = getInfo ? getInfo() : nullptr;
  if (!info)
    refusePlugin(path, "this is not a plugin for ftc. Give it an entry point "
                       "with FTC_PLUGIN, as docs/fusions.md shows");
  if (info->interfaceVersion != FTC_PLUGIN_INTERFACE_VERSION)
    refusePlugin(path, fmt::format("it is for version {} of the plugin "
                                   "interface, and this ftc has version {}. {}",
                                   info->interfaceVersion,
                                   FTC_PLUGIN_INTERFACE_VERSION, cure));
  if (info->mlirVersion != LLVM_VERSION_MAJOR)
    refusePlugin(
        path, fmt::format("it was built with MLIR {}, and this ftc with {}. {}",
                          info->mlirVersion, LLVM_VERSION_MAJOR, cure));
  return *info;
}

std::vector<PluginPass> loadPlugin(const std::filesystem::path &path) {
  PassCollector collector;
  openPlugin(path).registerPasses(collector);
  if (collector.passes.empty())
    refusePlugin(path, "it adds no pass. Call addPass in its FTC_PLUGIN");

  for (PluginPass &added : collector.passes) {
    std::unique_ptr<mlir::Pass> pass = added.create ? added.create() : nullptr;
    if (!pass)
      refusePlugin(path, "it adds a null pass");
    std::string name =
        (pass->getArgument().empty() ? pass->getName() : pass->getArgument())
            .str();
    if (!llvm::is_contained(hookNames, added.hook))
      refusePlugin(path, fmt::format("{} asks for the hook '{}', but the hooks "
                                     "are {}",
                                     name, added.hook, quotedList(hookNames)));
    llvm::StringRef anchor = pass->getOpName().value_or("builtin.module");
    if (anchor != "builtin.module" && anchor != "func.func")
      refusePlugin(path, fmt::format("{} is a pass on {}. Make it one on "
                                     "builtin.module or func.func",
                                     name, anchor.str()));
    added.title = fmt::format("{} ({})", name, path.string());
  }
  return std::move(collector.passes);
}

} // namespace ftc
