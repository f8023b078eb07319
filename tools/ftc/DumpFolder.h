//===- DumpFolder.h - The folder of --dump-ir -----------------------------===//

#ifndef FTC_TOOLS_FTC_DUMPFOLDER_H
#define FTC_TOOLS_FTC_DUMPFOLDER_H

#include <filesystem>
#include <map>
#include <string>

namespace ftc {

class DumpFolder {
public:
  explicit DumpFolder(std::filesystem::path path);

  /// Writes `NUMBER-NAME`, and the index too, as a later phase may fail.
  void write(size_t number, const std::string &name, const std::string &text);

private:
  std::filesystem::path path;
  /// The index's row for each file.
  std::map<std::string, std::string> rows;
};

} // namespace ftc

#endif // FTC_TOOLS_FTC_DUMPFOLDER_H
