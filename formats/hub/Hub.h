//===- Hub.h - Files from a folder or the Hugging Face hub ----------------===//

#ifndef FTC_FORMATS_HUB_HUB_H
#define FTC_FORMATS_HUB_HUB_H

#include "support/HubName.h"
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace ftc {

class HubRepository;

/// Where a model's files are. Copies share one commit of a hub repository, as
/// do all sources of one process with the same name and cache.
class ModelSource {
public:
  /// `name` is a folder that exists, or else a hub id: `owner/model`, with an
  /// optional `@revision`. Anything else is refused. Nothing is fetched yet.
  explicit ModelSource(std::string name);

  /// The local path of one of the model's files, downloaded if need be, or
  /// nothing if the model has no such file.
  std::optional<std::filesystem::path> find(const std::string &file) const;

  /// As `find`, but refuses a model that lacks the file.
  std::filesystem::path require(const std::string &file) const;

  /// After `find` gave nothing: refuses if the file may well exist, because the
  /// hub couldn't be asked.
  void requireKnownAbsent(const std::string &file) const;

  /// As the user wrote it.
  const std::string &name() const { return spelling; }

  /// The hub commit that the files come from, once one has been looked for.
  /// Empty for a folder.
  std::string commit() const;

private:
  std::string spelling;
  std::shared_ptr<HubRepository> repository;
};

/// Downloads what `hf://datasets/OWNER/NAME[@REVISION]/PATH` names, where
/// `PATH` may be a pattern. From each file's own address to its local path; not
/// empty.
std::map<std::string, std::filesystem::path>
fetchDatasetFiles(const std::string &address);

} // namespace ftc

#endif // FTC_FORMATS_HUB_HUB_H
