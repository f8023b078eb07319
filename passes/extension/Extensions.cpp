//===- Extensions.cpp - The patterns and plugins that a user gave ---------===//

#include "passes/extension/Extensions.h"

#include "support/Hash.h"

#include "llvm/ADT/StringExtras.h"

namespace ftc {

Extensions Extensions::load(const std::vector<std::string> &patternFiles,
                            const std::vector<std::string> &pluginFiles,
                            const PatternCompiler &compiler) {
  Extensions extensions;
  for (const std::string &path : patternFiles)
    llvm::append_range(extensions.patterns, readPatterns(path, compiler));
  for (const UserPattern &pattern : extensions.patterns)
    extensions.fingerprint += hashBytes(pattern.pdl);
  for (const std::string &path : pluginFiles) {
    llvm::append_range(extensions.passes, loadPlugin(path));
    extensions.fingerprint += hashFile(path);
  }
  return extensions;
}

bool Extensions::isUsedAt(const std::string &hook) const {
  return (!patterns.empty() && llvm::is_contained(hookNames, hook)) ||
         llvm::is_contained(
             llvm::map_range(passes, std::mem_fn(&PluginPass::hook)), hook);
}

/// As in `note: TITLE fired 2 times at before-fuse`.
static std::string describeFiring(const std::string &title,
                                  const Firings &firings, const char *verb,
                                  const char *unit, const char *idle) {
  if (firings.empty())
    return fmt::format("warning: {} never ran, as no phase with its hook did\n",
                       title);
  std::vector<std::string> counts;
  for (const std::string &hook : hookNames)
    if (auto found = firings.find(hook);
        found != firings.end() && found->second)
      counts.push_back(fmt::format("{} {}{} at {}", found->second, unit,
                                   found->second == 1 ? "" : "s", hook));
  if (counts.empty())
    return fmt::format("warning: {} {}\n", title, idle);
  return fmt::format("note: {} {} {}\n", title, verb, llvm::join(counts, ", "));
}

std::string Extensions::describeFirings() const {
  std::string text;
  for (const UserPattern &pattern : patterns)
    text += describeFiring(pattern.title, pattern.firings, "fired", "time",
                           "never fired");
  for (const PluginPass &pass : passes)
    text += describeFiring(pass.title, pass.firings, "changed", "function",
                           "changed nothing");
  return text;
}

} // namespace ftc
