//===- DumpFolder.cpp - The folder of --dump-ir ---------------------------===//

#include "tools/ftc/DumpFolder.h"

#include "support/Error.h"
#include "support/Files.h"

#include <algorithm>

namespace fs = std::filesystem;

namespace ftc {

constexpr const char *indexName = "0-index.md";

constexpr std::string_view indexHead = R"(# The compiler's phases

| File | Lines | Holds |
|---|---|---|
)";

constexpr std::string_view indexFoot = R"(
Values have the recipe's names, and a comment gives each op's line. A repeated layer is one function.
Lines between `repeat 30 {` and `} end` stand for 30 copies, with `{0..29}` for a number that differs.

`ftc-opt FILE` writes the repeats out. To go on from an edited file, add `--compile-from FILE` to the
command that wrote it.
)";

static std::string_view describeDump(const std::string &name) {
  static const std::map<std::string, std::string_view> summaries = {
      {"import.mlir", "The recipe as it was traced."},
      {"specialize.mlir", "The forward mathematics, with every size known."},
      {"differentiate.mlir", "The gradients too, in the chosen precision."},
      {"partition.mlir", "What one rank computes, with the update."},
      {"recompute.mlir", "What the backward pass saves or computes again."},
      {"fuse.mlir", "The ops, grouped into kernels and library calls."},
      {"layer.dot", "One layer's kernels, for Graphviz's `dot -Tsvg -O`."},
      {"plan.mlir", "Every launch, and each tensor's place in memory."},
      {"emit.mlir", "The kernels as loops."},
      {"llvm.ll", "The kernels as optimized LLVM IR."},
      {"assembly.s", "The kernels as the CPU runs them."},
      {"kernels.cu", "The kernels as CUDA C++."},
      {"registers", "Each kernel's registers and spills."}};
  auto found = summaries.find(name.substr(0, name.find('-')));
  return found == summaries.end() ? "" : found->second;
}

DumpFolder::DumpFolder(fs::path path) : path(std::move(path)) {
  if (fs::exists(this->path) && !fs::is_directory(this->path))
    refuse("--dump-ir {}: this is a file. Name a folder", this->path.string());
  if (fs::path index = this->path / indexName;
      fs::exists(index) && !readBytes(index).starts_with(indexHead))
    refuse("--dump-ir would replace {}; move it, or name another folder",
           index.string());
}

void DumpFolder::write(size_t number, const std::string &name,
                       const std::string &text) {
  std::string file = fmt::format("{}-{}", number, name);
  createFolders(path);
  writeFile(path / file, text);
  rows[file] = fmt::format("| [{0}]({0}) | {1} | {2} |\n", file,
                           std::ranges::count(text, '\n'), describeDump(name));
  std::string index(indexHead);
  for (const auto &[other, row] : rows)
    index += row;
  writeFile(path / indexName, index.append(indexFoot));
}

} // namespace ftc
