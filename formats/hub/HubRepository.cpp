//===- HubRepository.cpp - One commit of a model or a data set ------------===//

#include "formats/hub/HubRepository.h"

#include "support/CacheFolder.h"
#include "support/Environment.h"
#include "support/Error.h"
#include "support/Json.h"

#include <iostream>

namespace fs = std::filesystem;

namespace ftc {

HubRepository::HubRepository(const HubId &id, std::string revision)
    : id(id), revision(std::move(revision)), cache(hubCacheRoot(), id),
      client(id),
      isOffline(isSwitchedOn({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})) {
  if (isCommitHash(this->revision))
    commit = this->revision;
  if (isOffline)
    pinToCachedCommit();
}

std::shared_ptr<HubRepository>
HubRepository::open(const HubId &id, const std::string &revision) {
  static std::map<std::tuple<fs::path, HubId::Kind, std::string, std::string>,
                  std::shared_ptr<HubRepository>>
      opened;
  auto &shared = opened[{hubCacheRoot(), id.kind, id.name, revision}];
  if (!shared)
    shared = std::make_shared<HubRepository>(id, revision);
  return shared;
}

void HubRepository::pinToCachedCommit() {
  if (commit.empty())
    commit = cache.findCommit(revision).value_or("");
}

void HubRepository::pinTo(const std::string &answered) {
  hubHasAnswered |= !answered.empty();
  if (commit.empty() && !answered.empty()) {
    commit = answered;
    cache.recordCommit(revision, commit);
  }
  if (!answered.empty() && answered != commit)
    throw HubUnreachable("it answered with another commit's file");
}

std::optional<fs::path> HubRepository::find(const std::string &file) {
  if (!commit.empty())
    if (std::optional<fs::path> cached = cache.findFile(commit, file))
      return cached;
  // A file whose download broke off exists, and mustn't pass for absent.
  if (isOffline && (commit.empty() || cache.isUnfinished(commit, file)))
    reportMissing(file);
  if (isOffline || isKnownAbsent(file))
    return std::nullopt;
  try {
    return fetch(file);
  } catch (const HubUnreachable &error) {
    trouble = error.what();
  } catch (const HubDenial &) {
    // As in huggingface_hub, what was once downloaded needs no token.
    std::string cached =
        commit.empty() ? cache.findCommit(revision).value_or("") : commit;
    if (hubHasAnswered || cached.empty() || !cache.hasSnapshot(cached))
      throw;
    trouble = "it denies access";
  }
  fallBackToCache(file);
  return find(file);
}

std::optional<fs::path> HubRepository::fetch(const std::string &file) {
  RemoteFile remote = client.describe(commit.empty() ? revision : commit, file);
  pinTo(remote.commit);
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

fs::path HubRepository::require(const std::string &file) {
  if (std::optional<fs::path> path = find(file))
    return *path;
  reportMissing(file);
}

/// The hub's cache may hold only some of the files, and a pattern must never
/// quietly match fewer. So ftc keeps the whole list, in its own cache.
std::vector<std::string> HubRepository::list() {
  const std::string what = "list of files";
  CacheFolder listings("listings");
  if (auto entry = listings.find(id.name + "@" + commit))
    return Json::from_cbor(entry->contents);
  if (isOffline)
    reportMissing(what);
  try {
    RemoteListing listing = client.list(commit.empty() ? revision : commit);
    pinTo(listing.commit);
    std::string encoded;
    Json::to_cbor(listing.files, encoded);
    listings.store(id.name + "@" + commit, encoded);
    return listing.files;
  } catch (const HubUnreachable &error) {
    trouble = error.what();
  }
  fallBackToCache(what);
  return list();
}

/// Once the hub has answered, losing it says nothing of whether a file exists,
/// so only a run that never reached it goes on from the cache.
void HubRepository::fallBackToCache(const std::string &file) {
  pinToCachedCommit();
  if (hubHasAnswered || commit.empty() || !cache.hasSnapshot(commit))
    reportMissing(file);
  isOffline = true;
  std::cerr << fmt::format(
      "can't reach {} ({}); using the cached files of {}\n",
      client.printableEndpoint(), trouble, id.name);
}

void HubRepository::reportMissing(const std::string &file) const {
  if (isKnownAbsent(file) && commit.empty() && id.isModel())
    refuse("'{}' is neither a folder nor a model on {} that has a {}; check "
           "the spelling",
           id.name, client.printableEndpoint(), file);
  if (isKnownAbsent(file))
    refuse("the {} '{}' has no {}", id.getNoun(), id.name, file);
  std::string_view advice =
      id.isModel()
          ? "Give a folder as model.from, or try recipes/offline.ftc, which "
            "needs no download."
          : "Without the hub, name files that are cached, or give local ones.";
  if (trouble.empty())
    refuse("'{}' is {}, its {} is not in the cache at {}, and "
           "HF_HUB_OFFLINE forbids a download. {}",
           id.name, id.isModel() ? "not a folder" : "on the hub", file,
           hubCacheRoot().string(), advice);
  fail("can't get {} of '{}' from {}: {}. Check the network, the proxy and "
       "HF_ENDPOINT. {}",
       file, id.name, client.printableEndpoint(), trouble, advice);
}

} // namespace ftc
