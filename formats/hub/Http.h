//===- Http.h - One HTTP request, through libcurl -------------------------===//

#ifndef FTC_FORMATS_HUB_HTTP_H
#define FTC_FORMATS_HUB_HTTP_H

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ftc {

struct HttpRequest {
  std::string url;
  /// Each as `Name: value`.
  std::vector<std::string> headers;
  /// How long the server may stay silent.
  long patienceSeconds = 30;
  /// Takes the body of a 2xx reply, piece by piece, and may throw. Without
  /// one, the request is a HEAD.
  std::function<void(long status, std::string_view bytes)> receive;
  /// With one, the request is a POST.
  std::string body;
  /// Asked about once a second. True ends the exchange with a failure.
  std::function<bool()> shouldStop;
  /// Files of certificates: those to trust in place of the environment's, and
  /// one with its key to show to the server.
  std::string trustedCertificates, ownCertificate;
  bool checksCertificate = true;
};

struct HttpReply {
  /// Why the exchange didn't finish; empty if it did.
  std::string failure;
  long status = 0;
  /// By lower-case name.
  std::map<std::string, std::string> headers;
  /// The absolute address that a redirect points to.
  std::string redirect;
  /// The start of the body of a reply that is not 2xx.
  std::string errorBody;

  /// Empty if the header is absent.
  std::string header(const std::string &name) const {
    auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// An `HttpRequest::receive` that fills `body` afresh. A reply that is too
/// large for a document fails.
std::function<void(long, std::string_view)> collectBody(std::string &body);

/// Safe as a part of a URL's path or query.
std::string percentEncode(std::string_view text, bool keepsSlashes = false);

/// Follows no redirect. Honours the environment's proxies and certificates,
/// and loads libcurl on first use.
HttpReply sendHttp(const HttpRequest &request);

} // namespace ftc

#endif // FTC_FORMATS_HUB_HTTP_H
