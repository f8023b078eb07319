//===- Hub.cpp - A model's files, from a folder or the Hugging Face hub ---===//

#include "formats/hub/Hub.h"

#include "formats/hub/HubRepository.h"
#include "support/Error.h"

namespace fs = std::filesystem;

namespace ftc {

ModelSource::ModelSource(std::string name) : spelling(std::move(name)) {
  std::error_code ignored;
  if (fs::is_directory(spelling, ignored))
    return;
  if (fs::exists(spelling, ignored))
    refuse("{}: is a file; give the folder that holds the model", spelling);
  if (!isHubId(spelling))
    refuse("'{}' is neither a folder nor a hub id such as 'owner/model'",
           spelling);

  auto [id, revision] = splitRevision(spelling);
  repository = HubRepository::open({HubId::Kind::Model, id}, revision);
}

static bool liesIn(const fs::path &path, const fs::path &folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// A link in someone else's folder could lead to a private file, which an
/// export would then copy. The hub's cache links `snapshots` to `blobs`, which
/// is the repository's own or one that all of them share.
static void checkBelongsTo(const fs::path &folder, const fs::path &file) {
  fs::path home = fs::canonical(folder), target = fs::canonical(file);
  bool belongs = liesIn(target, home);
  for (; home.has_relative_path(); home = home.parent_path())
    belongs |= home.filename() == "snapshots" &&
               (target.parent_path() == home.parent_path() / "blobs" ||
                liesIn(target, home.parent_path().parent_path() / "blobs"));
  if (!belongs)
    refuse("{}: is a link to {}, outside the model's folder; if you trust it, "
           "put a copy or a hard link (`ln`) in its place",
           file.string(), target.string());
  if (!fs::is_regular_file(target))
    refuse("{}: is not a regular file", file.string());
}

std::optional<fs::path> ModelSource::find(const std::string &file) const {
  // An index of shards, which anyone may have written, also names files.
  if (!staysInsideFolder(file))
    refuse("{}: the file name '{}' leads outside the model", spelling, file);
  if (repository)
    return repository->find(file);
  fs::path path = fs::path(spelling) / file;
  std::error_code error;
  if (fs::status(path, error).type() == fs::file_type::not_found)
    return std::nullopt;
  if (error)
    refuse("{}: can't be read: {}", path.string(), error.message());
  checkBelongsTo(spelling, path);
  return path;
}

fs::path ModelSource::require(const std::string &file) const {
  if (std::optional<fs::path> path = find(file))
    return *path;
  if (repository)
    repository->reportMissing(file);
  refuse("{}: the folder has no {}", spelling, file);
}

void ModelSource::requireKnownAbsent(const std::string &file) const {
  if (repository && !repository->isKnownAbsent(file))
    repository->reportMissing(file);
}

std::string ModelSource::commit() const {
  return repository ? repository->commit : "";
}

} // namespace ftc
