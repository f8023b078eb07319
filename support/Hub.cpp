//===- Hub.cpp - A model's files, from a folder or the Hugging Face hub ---===//

#include "support/Hub.h"

#include "support/Environment.h"
#include "support/Error.h"
#include "support/hub/HubCache.h"
#include "support/hub/HubClient.h"

#include <iostream>
#include <set>
#include <strings.h>

namespace fs = std::filesystem;

namespace ftc {

constexpr std::string_view offlineAdvice =
    "Give a folder as model.from, or try recipes/offline.ftc, which needs no "
    "download.";

static bool isHubSwitchedOff() {
  std::string value =
      findVariable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}).value_or("");
  return std::ranges::any_of(
      std::array{"1", "on", "yes", "true"},
      [&](const char *word) { return strcasecmp(value.c_str(), word) == 0; });
}

/// `owner/model@revision` in its two parts.
static std::pair<std::string, std::string>
splitRevision(std::string_view name) {
  size_t at = name.find('@');
  return {std::string(name.substr(0, at)),
          std::string(at == name.npos ? "main" : name.substr(at + 1))};
}

/// A model on the hub, pinned to the commit of the first file asked for.
class HubRepository {
public:
  HubRepository(const std::string &id, std::string revision)
      : id(id), revision(std::move(revision)), cache(hubCacheRoot(), id),
        client(id) {
    if (isCommitHash(this->revision))
      commit = this->revision;
    if (isOffline)
      pinToCachedCommit();
  }

  std::optional<fs::path> find(const std::string &file);
  bool isKnownAbsent(const std::string &file) const {
    return absent.contains(file) ||
           (!commit.empty() && cache.isKnownAbsent(commit, file));
  }
  [[noreturn]] void reportMissing(const std::string &file) const;

  std::string commit;

private:
  std::optional<fs::path> fetch(const std::string &file);
  void fallBackToCache(const std::string &file);
  void pinToCachedCommit() {
    if (commit.empty())
      commit = cache.findCommit(revision).value_or("");
  }

  std::string id, revision;
  HubCache cache;
  HubClient client;
  std::set<std::string> absent;
  bool isOffline = isHubSwitchedOff();
  /// Why the hub was given up on, unless it was switched off.
  std::string trouble;
};

std::optional<fs::path> HubRepository::find(const std::string &file) {
  if (!commit.empty())
    if (std::optional<fs::path> cached = cache.findFile(commit, file))
      return cached;
  if (isOffline && commit.empty())
    reportMissing(file);
  if (isOffline || isKnownAbsent(file))
    return std::nullopt;
  try {
    return fetch(file);
  } catch (const HubUnreachable &error) {
    trouble = error.what();
  }
  fallBackToCache(file);
  return cache.findFile(commit, file);
}

std::optional<fs::path> HubRepository::fetch(const std::string &file) {
  RemoteFile remote = client.describe(commit.empty() ? revision : commit, file);
  if (commit.empty() && !remote.commit.empty()) {
    commit = remote.commit;
    cache.recordCommit(revision, commit);
  }
  if (!remote.commit.empty() && remote.commit != commit)
    throw HubUnreachable("it answered with another commit's file");
  if (!remote.exists) {
    absent.insert(file);
    // A bare 404 may be a mirror's gap, which mustn't outlive this run.
    if (!remote.commit.empty())
      cache.recordAbsent(commit, file);
    return std::nullopt;
  }
  return cache.addFile(commit, file, remote.etag, [&](const fs::path &partial) {
    client.download(remote, file, partial);
  });
}

/// Once the hub has answered, losing it says nothing of whether a file exists,
/// so only a run that never reached it goes on from the cache.
void HubRepository::fallBackToCache(const std::string &file) {
  bool hubHasAnswered = !commit.empty() && commit != revision;
  pinToCachedCommit();
  if (hubHasAnswered || commit.empty() || !cache.hasSnapshot(commit))
    reportMissing(file);
  isOffline = true;
  std::cerr << std::format(
      "can't reach {} ({}); using the cached files of {}\n",
      client.printableEndpoint(), trouble, id);
}

void HubRepository::reportMissing(const std::string &file) const {
  if (isKnownAbsent(file) && commit.empty())
    refuse("'{}' is neither a folder nor a model on {} that has a {}; check "
           "the spelling",
           id, client.printableEndpoint(), file);
  if (isKnownAbsent(file))
    refuse("the model '{}' has no {}", id, file);
  if (trouble.empty())
    refuse("'{}' is not a folder, its {} is not in the cache at {}, and "
           "HF_HUB_OFFLINE forbids a download. {}",
           id, file, hubCacheRoot().string(), offlineAdvice);
  fail("can't get {} of '{}' from {}: {}. Check the network, the proxy and "
       "HF_ENDPOINT. {}",
       file, id, client.printableEndpoint(), trouble, offlineAdvice);
}

bool ModelSource::isHubId(std::string_view name) {
  auto [id, revision] = splitRevision(name);
  auto isAllowed = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return staysInsideFolder(id) && staysInsideFolder(revision) &&
         std::ranges::all_of(id, isAllowed) &&
         std::ranges::count(id, '/') <= 1 && !id.starts_with('.') &&
         id.find("--") == id.npos;
}

ModelSource::ModelSource(std::string name) : spelling(std::move(name)) {
  std::error_code ignored;
  if (fs::is_directory(spelling, ignored))
    return;
  if (fs::exists(spelling, ignored))
    refuse("{}: is a file; give the folder that holds the model", spelling);
  if (!isHubId(spelling))
    refuse("'{}' is neither a folder nor a hub id such as 'owner/model'",
           spelling);

  static std::map<std::pair<fs::path, std::string>,
                  std::shared_ptr<HubRepository>>
      opened;
  std::shared_ptr<HubRepository> &shared = opened[{hubCacheRoot(), spelling}];
  if (!shared) {
    auto [id, revision] = splitRevision(spelling);
    shared = std::make_shared<HubRepository>(id, revision);
  }
  repository = shared;
}

std::optional<fs::path> ModelSource::find(const std::string &file) const {
  // An index of shards, which anyone may have written, also names files.
  if (!staysInsideFolder(file))
    refuse("{}: the file name '{}' leads outside the model", spelling, file);
  if (repository)
    return repository->find(file);
  fs::path path = fs::path(spelling) / file;
  return fs::exists(path) ? std::optional(path) : std::nullopt;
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
