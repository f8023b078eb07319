//===- HubRepository.h - One commit of a model or a data set --------------===//

#ifndef FTC_FORMATS_HUB_HUBREPOSITORY_H
#define FTC_FORMATS_HUB_HUBREPOSITORY_H

#include "formats/hub/HubCache.h"
#include "formats/hub/HubClient.h"

#include <set>

namespace ftc {

/// A repository on the hub, pinned to the commit of the first thing asked for.
class HubRepository {
public:
  HubRepository(const HubId &id, std::string revision);

  /// The one that this process shares for the name, revision and cache.
  static std::shared_ptr<HubRepository> open(const HubId &id,
                                             const std::string &revision);

  /// The file's local path, downloaded if need be.
  std::optional<std::filesystem::path> find(const std::string &file);
  std::filesystem::path require(const std::string &file);

  /// Every file of a data set, cached or not.
  std::vector<std::string> list();

  bool isKnownAbsent(const std::string &file) const {
    return absent.contains(file) ||
           (!commit.empty() && cache.isKnownAbsent(commit, file));
  }
  [[noreturn]] void reportMissing(const std::string &file) const;

  std::string commit;

private:
  std::optional<std::filesystem::path> fetch(const std::string &file);
  void pinTo(const std::string &answered);
  void pinToCachedCommit();
  void fallBackToCache(const std::string &file);

  HubId id;
  std::string revision;
  HubCache cache;
  HubClient client;
  std::set<std::string> absent;
  bool isOffline, hubHasAnswered = false;
  /// Why the hub was given up on, unless it was switched off.
  std::string trouble;
};

} // namespace ftc

#endif // FTC_FORMATS_HUB_HUBREPOSITORY_H
