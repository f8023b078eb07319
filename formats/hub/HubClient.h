//===- HubClient.h - Asking the Hugging Face hub for files ----------------===//

#ifndef FTC_FORMATS_HUB_HUBCLIENT_H
#define FTC_FORMATS_HUB_HUBCLIENT_H

#include "formats/hub/Http.h"
#include "formats/hub/HubId.h"
#include "support/Error.h"

#include <filesystem>
#include <optional>
#include <stdexcept>

namespace ftc {

/// The repository is gated or private, and no valid token came.
struct HubDenial : InputError {
  using InputError::InputError;
};

/// The hub gave no usable answer, for the reason in the message.
class HubUnreachable : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct RemoteFile {
  bool exists = false;
  /// Checked to be safe as file names. A mirror may give no commit for a file
  /// that doesn't exist.
  std::string commit, etag;
  uint64_t size = 0;
  /// As it is for a large file.
  bool etagIsSha256 = false;
};

struct RemoteListing {
  std::string commit;
  /// Checked to be safe as paths.
  std::vector<std::string> files;
};

/// Methods throw `HubUnreachable`, and refuse a repository that is missing,
/// private or gated.
class HubClient {
public:
  explicit HubClient(HubId id);

  RemoteFile describe(const std::string &revision,
                      const std::string &file) const;

  /// Of a data set.
  RemoteListing list(const std::string &revision) const;

  /// Completes `partial`, resuming when a connection breaks, and checks it.
  void download(const RemoteFile &remote, const std::string &file,
                const std::filesystem::path &partial) const;

  /// The hub's address, without any user name or password.
  std::string printableEndpoint() const;

private:
  HttpRequest requestFor(const std::string &revision,
                         const std::string &file) const;
  HttpReply follow(HttpRequest request) const;
  HttpReply lookUp(const std::function<HttpRequest()> &makeRequest,
                   const std::string &revision) const;
  void downloadRest(const RemoteFile &remote, const std::string &file,
                    const std::filesystem::path &partial) const;
  void refuseIfDenied(const HttpReply &reply,
                      const std::string &revision) const;

  HubId id;
  std::string endpoint;
  std::string token;
};

} // namespace ftc

#endif // FTC_FORMATS_HUB_HUBCLIENT_H
