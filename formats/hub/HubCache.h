//===- HubCache.h - One repository in the Hugging Face cache --------------===//
//
// The layout is huggingface_hub's, so either finds what the other fetched:
//
//   models--OWNER--NAME/refs/REVISION            the commit that it named
//   models--OWNER--NAME/blobs/ETAG               a file's contents
//   models--OWNER--NAME/snapshots/COMMIT/FILE    a link to a blob
//   models--OWNER--NAME/.no_exist/COMMIT/FILE    the commit has no such file
//   .locks/models--OWNER--NAME/ETAG.lock         held while a blob is written
//
// A data set's folder starts with `datasets--`.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_FORMATS_HUB_HUBCACHE_H
#define FTC_FORMATS_HUB_HUBCACHE_H

#include "formats/hub/HubId.h"
#include "support/HubName.h"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace ftc {

/// `HF_HOME`, or its default.
std::filesystem::path hubHome();

/// `HF_HUB_CACHE`, or its default.
std::filesystem::path hubCacheRoot();

bool isCommitHash(std::string_view text);

/// Every argument must satisfy `staysInsideFolder`.
class HubCache {
public:
  HubCache(const std::filesystem::path &root, const HubId &id);

  std::optional<std::string> findCommit(const std::string &revision) const;
  void recordCommit(const std::string &revision,
                    const std::string &commit) const;

  std::optional<std::filesystem::path> findFile(const std::string &commit,
                                                const std::string &file) const;

  bool hasSnapshot(const std::string &commit) const {
    return findFile(commit, "").has_value();
  }

  bool isKnownAbsent(const std::string &commit, const std::string &file) const;
  void recordAbsent(const std::string &commit, const std::string &file) const;
  /// Whether a download of the file began, and never ended.
  bool isUnfinished(const std::string &commit, const std::string &file) const;

  /// Adds a file to a commit. Unless its blob is here, `download` is called to
  /// complete a partial file, which may hold an earlier attempt's bytes.
  std::filesystem::path addFile(
      const std::string &commit, const std::string &file,
      const std::string &etag,
      const std::function<void(const std::filesystem::path &)> &download) const;

private:
  std::filesystem::path folder;
  std::filesystem::path locks;
};

} // namespace ftc

#endif // FTC_FORMATS_HUB_HUBCACHE_H
