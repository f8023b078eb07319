//===- HubClient.cpp - Asking the Hugging Face hub for files --------------===//

#include "formats/hub/HubClient.h"

#include "formats/hub/HubCache.h"
#include "support/Environment.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Json.h"
#include "support/Text.h"

#include <charconv>
#include <fmt/ranges.h>
#include <iostream>
#include <openssl/evp.h>
#include <thread>
#include <unistd.h>

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace ftc {
namespace {

/// Redraws one line on a terminal, and adds a line now and then to a log.
class DownloadProgress {
public:
  DownloadProgress(std::string name, uint64_t total)
      : name(std::move(name)), total(total) {}
  DownloadProgress(const DownloadProgress &) = delete;
  ~DownloadProgress() { std::cerr << (onTerminal && shown ? "\n" : ""); }

  void update(uint64_t done) {
    auto now = std::chrono::steady_clock::now();
    bool isDue = !shown || now - *shown >= (onTerminal ? 200ms : 10s);
    if (!isDue && !(onTerminal && done == total))
      return;
    shown = now;
    std::string line = fmt::format("downloading {}: {:.1f} of {:.1f} MB", name,
                                   done / 1e6, total / 1e6);
    std::cerr << (onTerminal ? "\r" + line : line + "\n");
  }

private:
  std::string name;
  uint64_t total;
  bool onTerminal = isatty(STDERR_FILENO);
  std::optional<std::chrono::steady_clock::time_point> shown;
};

} // namespace

constexpr int hubAttempts = 3;

static void pauseBeforeAttempt(int attempt) {
  std::this_thread::sleep_for(attempt * attempt * 250ms);
}

static bool isWebAddress(std::string_view url) {
  return url.starts_with("https://") || url.starts_with("http://");
}

/// The scheme, host and port.
static std::string_view originOf(std::string_view url) {
  return url.substr(0, url.find_first_of("/?#", url.find("://") + 3));
}

static std::optional<uint64_t> parseCount(std::string_view text) {
  uint64_t count = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return count;
}

/// Waits as long as a reply of 429 or 503 asks, within reason. The hub says it
/// in `Retry-After`, or as the `t=` of `RateLimit`.
static void waitAsAsked(const HttpReply &reply) {
  constexpr uint64_t mostSeconds = 300;
  std::optional<uint64_t> seconds = parseCount(reply.header("retry-after"));
  std::string limit = reply.header("ratelimit");
  if (size_t at = limit.rfind("t=");
      !seconds && reply.status == 429 && at != limit.npos)
    seconds = parseCount(limit.substr(at + 2));
  if (!seconds || (reply.status != 429 && reply.status != 503))
    return;
  seconds = std::min(*seconds, mostSeconds);
  std::cerr << fmt::format("the hub asks for a pause; waiting {} s\n",
                           *seconds);
  std::this_thread::sleep_for(std::chrono::seconds(*seconds));
}

static long patienceFrom(const char *variable) {
  auto seconds = parseCount(findVariable({variable}).value_or(""));
  return static_cast<long>(std::clamp<uint64_t>(seconds.value_or(30), 1, 3600));
}

static std::string readHubToken() {
  if (isSwitchedOn({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}))
    return "";
  auto token = findVariable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  fs::path file = findVariable({"HF_TOKEN_PATH"}).value_or(hubHome() / "token");
  if (!token && access(file.c_str(), R_OK) == 0)
    token = readText(file);
  std::string trimmed = trimSpace(token.value_or(""));
  if (std::ranges::any_of(trimmed, [](char c) { return c <= ' ' || c > '~'; }))
    refuse("the token in HF_TOKEN or {} has a space or a line break in it",
           file.string());
  return trimmed;
}

/// Why a reply is of no use, for a message.
static std::string troubleWith(const HttpReply &reply) {
  return reply.failure.empty() ? fmt::format("HTTP status {}", reply.status)
                               : reply.failure;
}

static bool mayPassWithTime(const HttpReply &reply) {
  return !reply.failure.empty() || reply.status == 408 || reply.status == 429 ||
         reply.status >= 500;
}

/// A large file is described by the redirect to where it is stored.
static bool describesStoredFile(const HttpReply &reply) {
  return reply.status / 100 == 3 && !reply.header("x-linked-etag").empty() &&
         !reply.header("x-linked-size").empty();
}

/// The server chooses these names, which become paths, so they are checked.
static RemoteFile readDescription(const HttpReply &reply) {
  auto either = [&](const char *preferred, const char *plain) {
    return reply.header(reply.headers.contains(preferred) ? preferred : plain);
  };
  std::string commit = reply.header("x-repo-commit");
  std::string etag = either("x-linked-etag", "etag");
  if (etag.starts_with("W/"))
    etag.erase(0, 2);
  std::erase(etag, '"');
  auto size = parseCount(either("x-linked-size", "content-length"));
  if (!isCommitHash(commit) || !size || etag.size() > 128 ||
      !staysInsideFolder(etag) || percentEncode(etag) != etag)
    throw HubUnreachable("its reply has no valid commit, ETag or size");
  bool isSha256 = reply.headers.contains("x-linked-etag") &&
                  etag.size() == 64 &&
                  etag.find_first_not_of("0123456789abcdef") == etag.npos;
  return {true, commit, etag, *size, isSha256};
}

HubClient::HubClient(HubId id)
    : id(std::move(id)),
      endpoint(
          findVariable({"HF_ENDPOINT"}).value_or("https://huggingface.co")),
      token(readHubToken()) {
  if (!isWebAddress(endpoint))
    refuse("HF_ENDPOINT must start with https:// or http://");
  while (endpoint.ends_with('/'))
    endpoint.pop_back();
}

std::string HubClient::printableEndpoint() const {
  size_t host = endpoint.find("://") + 3;
  size_t at = originOf(endpoint).rfind('@');
  return at == endpoint.npos
             ? endpoint
             : endpoint.substr(0, host) + endpoint.substr(at + 1);
}

HttpRequest HubClient::requestFor(const std::string &revision,
                                  const std::string &file) const {
  return {fmt::format("{}/{}/resolve/{}/{}", endpoint, id.getPath(),
                      percentEncode(revision),
                      percentEncode(file, /*keepsSlashes=*/true)),
          {"Accept-Encoding: identity"}};
}

/// Follows redirects, showing the token to the hub's own origin alone.
HttpReply HubClient::follow(HttpRequest request) const {
  std::string commit;
  for (int hops = 0; hops < 10; ++hops) {
    HttpRequest hop = request;
    if (!token.empty() && originOf(hop.url) == originOf(endpoint))
      hop.headers.push_back("Authorization: Bearer " + token);
    HttpReply reply = sendHttp(hop);
    commit = reply.headers.try_emplace("x-repo-commit", commit).first->second;
    if (reply.redirect.empty() || (!hop.receive && describesStoredFile(reply)))
      return reply;
    if (!isWebAddress(reply.redirect) ||
        (hop.url.starts_with("https") && !reply.redirect.starts_with("https")))
      throw HubUnreachable("it redirects to an address that is not https");
    request.url = reply.redirect;
  }
  throw HubUnreachable("it redirects without end");
}

void HubClient::refuseIfDenied(const HttpReply &reply,
                               const std::string &revision) const {
  std::string code = reply.header("x-error-code");
  std::string_view signIn =
      token.empty() ? "set HF_TOKEN to an access token"
                    : "check that HF_TOKEN is valid and may read it";
  if (code == "GatedRepo")
    throw HubDenial(fmt::format(
        "the {} '{}' is gated; accept its terms at {}/{} and {}", id.getNoun(),
        id.name, printableEndpoint(), id.getPath(), signIn));
  if (code == "RevisionNotFound")
    refuse("the {} '{}' has no branch, tag or commit '{}'", id.getNoun(),
           id.name, revision);
  if (code == "RepoNotFound" || reply.status == 401)
    throw HubDenial(fmt::format(
        "'{}' is {} on {}; check the spelling, or if it is private, {}",
        id.name,
        id.isModel() ? "neither a folder nor a model" : "not a data set",
        printableEndpoint(), signIn));
}

/// Asks until the answer is one that time won't change, or attempts run out.
HttpReply HubClient::lookUp(const std::function<HttpRequest()> &makeRequest,
                            const std::string &revision) const {
  HttpReply reply;
  for (int attempt = 0; attempt < hubAttempts; ++attempt) {
    pauseBeforeAttempt(attempt);
    waitAsAsked(reply);
    HttpRequest request = makeRequest();
    request.patienceSeconds = patienceFrom("HF_HUB_ETAG_TIMEOUT");
    reply = follow(request);
    if (!mayPassWithTime(reply))
      break;
  }
  refuseIfDenied(reply, revision);
  return reply;
}

static RemoteListing readListing(const std::string &body) {
  try {
    Json document = parseJson(body, "the reply");
    RemoteListing listing{document.at("sha")};
    for (const Json &file : document.at("siblings"))
      listing.files.push_back(file.at("rfilename"));
    if (isCommitHash(listing.commit) &&
        std::ranges::all_of(listing.files, staysInsideFolder))
      return listing;
  } catch (const std::exception &) {
    throw HubUnreachable("its reply is no list of files");
  }
  throw HubUnreachable("its reply has an invalid commit or file name");
}

RemoteListing HubClient::list(const std::string &revision) const {
  std::string body;
  auto makeRequest = [&] {
    return HttpRequest{.url =
                           fmt::format("{}/api/{}/revision/{}", endpoint,
                                       id.getPath(), percentEncode(revision)),
                       .receive = collectBody(body)};
  };
  HttpReply reply = lookUp(makeRequest, revision);
  if (reply.status != 200 || !reply.failure.empty())
    throw HubUnreachable(troubleWith(reply));
  return readListing(body);
}

RemoteFile HubClient::describe(const std::string &revision,
                               const std::string &file) const {
  HttpReply reply =
      lookUp([&] { return requestFor(revision, file); }, revision);
  if (reply.status == 404) {
    std::string commit = reply.header("x-repo-commit");
    return {.commit = isCommitHash(commit) ? commit : ""};
  }
  if (reply.status != 200 && !describesStoredFile(reply))
    throw HubUnreachable(troubleWith(reply));
  return readDescription(reply);
}

static std::string computeSha256(const fs::path &path) {
  constexpr size_t blockBytes = 4 << 20;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(
      EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool works = context && EVP_DigestInit(context.get(), EVP_sha256());
  MappedFile file(path);
  for (size_t start = 0; start < file.bytes().size(); start += blockBytes) {
    std::string_view block = file.bytes().substr(start, blockBytes);
    works =
        works && EVP_DigestUpdate(context.get(), block.data(), block.size());
    file.release(block);
  }
  std::array<uint8_t, 32> digest{};
  if (!works || !EVP_DigestFinal(context.get(), digest.data(), nullptr))
    fail("{}: OpenSSL can't compute its SHA-256", path.string());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void HubClient::download(const RemoteFile &remote, const std::string &file,
                         const fs::path &partial) const {
  // A power cut may have spoilt an earlier part, so one mismatch is forgiven.
  for (int attempt = 0; attempt < 2; ++attempt) {
    downloadRest(remote, file, partial);
    if (!remote.etagIsSha256 || computeSha256(partial) == remote.etag)
      return;
    fs::remove(partial);
  }
  throw HubUnreachable(file + " arrived twice with the wrong checksum");
}

void HubClient::downloadRest(const RemoteFile &remote, const std::string &file,
                             const fs::path &partial) const {
  OutputFile output(partial, OutputFile::Mode::Append);
  uint64_t done = fs::file_size(partial);
  auto startOver = [&] { fs::resize_file(partial, done = 0); };
  if (done > remote.size)
    startOver();

  DownloadProgress progress(id.name + "/" + file, remote.size);
  bool isFirstPiece = true;
  auto receive = [&](long status, std::string_view bytes) {
    // A server that ignores the range sends the whole file.
    if (std::exchange(isFirstPiece, false) && status != 206)
      startOver();
    if (done + bytes.size() > remote.size) {
      startOver();
      throw HubUnreachable(file + " is longer than was announced");
    }
    output.write(bytes);
    progress.update(done += bytes.size());
  };

  uint64_t furthest = done;
  for (int attempt = 0; done < remote.size; ++attempt) {
    pauseBeforeAttempt(attempt);
    HttpRequest request = requestFor(remote.commit, file);
    request.patienceSeconds = patienceFrom("HF_HUB_DOWNLOAD_TIMEOUT");
    request.receive = receive;
    if (done > 0)
      request.headers.push_back(fmt::format("Range: bytes={}-", done));
    isFirstPiece = true;
    HttpReply reply = follow(request);
    refuseIfDenied(reply, remote.commit);
    // Only attempts that get no further count against the limit.
    if (done > furthest) {
      furthest = done;
      attempt = 0;
    } else if (attempt + 1 == hubAttempts) {
      throw HubUnreachable(fmt::format("{} stopped at {} of {} bytes: {}", file,
                                       done, remote.size, troubleWith(reply)));
    }
    waitAsAsked(reply);
  }
  output.close();
}

} // namespace ftc
