//===- DatasetFiles.cpp - Addresses in a data set on the hub --------------===//

#include "formats/hub/Hub.h"
#include "formats/hub/HubRepository.h"
#include "support/Error.h"
#include "support/Glob.h"
#include "support/Suggest.h"

using namespace ftc;

namespace {
struct DatasetAddress {
  std::string id, revision = "main", path;
};
} // namespace

/// Removes a name, and the slash after it.
static std::string takeName(std::string_view &rest) {
  std::string name(rest.substr(0, rest.find('/')));
  rest.remove_prefix(std::min(name.size() + 1, rest.size()));
  return name;
}

/// A revision's slashes are written `%2F`, except in the hub's own references.
static std::string readRevision(std::string revision, std::string_view &rest) {
  if (revision == "~parquet")
    return "refs/convert/parquet";
  if (revision == "refs" &&
      (rest.starts_with("convert/") || rest.starts_with("pr/")))
    for (int part = 0; part < 2; ++part)
      revision += "/" + takeName(rest);
  for (size_t at; (at = revision.find("%2F")) != revision.npos;)
    revision.replace(at, 3, "/");
  return revision;
}

static DatasetAddress parseAddress(const std::string &text) {
  constexpr std::string_view prefix = "hf://datasets/";
  std::string_view rest = text;
  rest.remove_prefix(text.starts_with(prefix) ? prefix.size() : text.size());
  DatasetAddress address{takeName(rest)};
  address.id += "/" + takeName(rest);
  if (size_t at = address.id.find('@'); at != text.npos) {
    address.revision = readRevision(address.id.substr(at + 1), rest);
    address.id.resize(at);
  }
  address.path = rest;
  if (!isHubId(address.id + "@" + address.revision))
    refuse("{}: expected hf://datasets/OWNER/NAME[@REVISION]/PATH", text);
  return address;
}

[[noreturn]] static void reportNoMatch(const std::string &text,
                                       std::vector<std::string> files) {
  constexpr size_t mostShown = 8;
  std::erase_if(files, [](const std::string &file) {
    return file.starts_with('.') || file.ends_with(".md");
  });
  size_t count = files.size();
  files.resize(std::min(count, mostShown));
  refuse("{}: names no file; the data set has {}{}", text,
         files.empty() ? "none" : quotedList(files),
         count > mostShown ? fmt::format(" and {} more", count - mostShown)
                           : "");
}

std::map<std::string, std::filesystem::path>
ftc::fetchDatasetFiles(const std::string &text) {
  DatasetAddress address = parseAddress(text);
  std::shared_ptr<HubRepository> repository =
      HubRepository::open({HubId::Kind::Dataset, address.id}, address.revision);
  // One file needs no list, which a cache that Python filled doesn't have.
  if (staysInsideFolder(address.path) &&
      address.path.find_first_of("*?[") == text.npos) {
    if (std::optional<std::filesystem::path> path =
            repository->find(address.path))
      return {{text, *path}};
    if (!repository->isKnownAbsent(address.path))
      repository->reportMissing(address.path);
  }

  std::vector<std::string> all = repository->list();
  std::string root = text.substr(0, text.size() - address.path.size());
  std::map<std::string, std::filesystem::path> files;
  for (const std::string &file : all)
    if (matchesPathGlob(address.path, file))
      files[root + file] = repository->require(file);
  if (files.empty())
    reportNoMatch(text, all);
  return files;
}
