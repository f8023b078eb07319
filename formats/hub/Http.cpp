//===- Http.cpp - One HTTP request, through libcurl -----------------------===//

#include "formats/hub/Http.h"

#include "support/Environment.h"
#include "support/SharedLibrary.h"
#include "support/Text.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <memory>

namespace ftc {
namespace {

/// The part of libcurl in use. A run from local files never needs the library.
struct Curl {
  SharedLibrary library{"libcurl.so.4"};

#define FTC_CURL_FUNCTION(member, name)                                        \
  decltype(&(name)) member = library.find<decltype(name)>(#name)
  FTC_CURL_FUNCTION(create, curl_easy_init);
  FTC_CURL_FUNCTION(destroy, curl_easy_cleanup);
  FTC_CURL_FUNCTION(set, curl_easy_setopt);
  FTC_CURL_FUNCTION(get, curl_easy_getinfo);
  FTC_CURL_FUNCTION(perform, curl_easy_perform);
  FTC_CURL_FUNCTION(describe, curl_easy_strerror);
  FTC_CURL_FUNCTION(append, curl_slist_append);
  FTC_CURL_FUNCTION(destroyList, curl_slist_free_all);
#undef FTC_CURL_FUNCTION
};

/// What the callbacks share.
struct Exchange {
  const Curl &curl;
  CURL *handle;
  const HttpRequest &request;
  HttpReply reply;
  /// Held here, since it can't unwind through C.
  std::exception_ptr thrown;
};

/// Ends an exchange as a failure.
struct ReplyTooLarge {};

} // namespace

std::function<void(long, std::string_view)> collectBody(std::string &body) {
  body.clear();
  return [&body](long, std::string_view bytes) {
    if (body.size() + bytes.size() > maxDocumentBytes)
      throw ReplyTooLarge();
    body += bytes;
  };
}

std::string percentEncode(std::string_view text, bool keepsSlashes) {
  std::string encoded;
  for (char c : text) {
    if (std::isalnum(static_cast<uint8_t>(c)) || c == '-' || c == '_' ||
        c == '.' || (c == '/' && keepsSlashes))
      encoded += c;
    else
      encoded += fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return encoded;
}

static size_t takeHeader(char *data, size_t, size_t size, Exchange *exchange) {
  std::string_view line(data, size);
  // A proxy's reply to CONNECT comes first, with headers of its own.
  if (line.starts_with("HTTP/"))
    exchange->reply.headers.clear();
  if (size_t colon = line.find(':'); colon != line.npos)
    exchange->reply.headers[lowerAscii(std::string(line.substr(0, colon)))] =
        trimSpace(line.substr(colon + 1));
  return size;
}

static size_t takeBody(char *data, size_t, size_t size, Exchange *exchange) {
  constexpr size_t longestErrorBody = 1 << 16;
  long status = 0;
  exchange->curl.get(exchange->handle, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (status / 100 == 2)
      exchange->request.receive(status, {data, size});
    else if (exchange->reply.errorBody.size() < longestErrorBody)
      exchange->reply.errorBody.append(data, size);
    return size;
  } catch (const ReplyTooLarge &) {
    exchange->reply.failure =
        fmt::format("its reply is larger than {} MiB", maxDocumentBytes >> 20);
    return 0;
  } catch (...) {
    exchange->thrown = std::current_exception();
    return 0;
  }
}

static int askToStop(Exchange *exchange, curl_off_t, curl_off_t, curl_off_t,
                     curl_off_t) {
  return exchange->request.shouldStop();
}

/// Applies the variables that Python's clients read and libcurl doesn't.
static void applyNetworkVariables(const Exchange &exchange) {
  auto apply = [&](CURLoption option,
                   std::initializer_list<const char *> names) {
    if (std::optional<std::string> value = findVariable(names))
      exchange.curl.set(exchange.handle, option, value->c_str());
  };
  apply(CURLOPT_CAINFO,
        {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  apply(CURLOPT_CAPATH, {"SSL_CERT_DIR"});
  if (exchange.request.url.starts_with("http://"))
    apply(CURLOPT_PROXY, {"http_proxy", "HTTP_PROXY"});
}

static void configureExchange(Exchange &exchange, curl_slist *headers) {
  auto set = [&](CURLoption option, auto value) {
    exchange.curl.set(exchange.handle, option, value);
  };
  set(CURLOPT_URL, exchange.request.url.c_str());
  set(CURLOPT_HTTPHEADER, headers);
  set(CURLOPT_USERAGENT, "ftc/" FTC_VERSION);
  set(CURLOPT_NOBODY, exchange.request.receive ? 0L : 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, exchange.request.patienceSeconds);
  set(CURLOPT_HEADERFUNCTION, takeHeader);
  set(CURLOPT_HEADERDATA, &exchange);
  set(CURLOPT_WRITEFUNCTION, takeBody);
  set(CURLOPT_WRITEDATA, &exchange);
  if (!exchange.request.body.empty())
    set(CURLOPT_POSTFIELDS, exchange.request.body.c_str());
  if (exchange.request.shouldStop) {
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, askToStop);
    set(CURLOPT_XFERINFODATA, &exchange);
    // Or it would still wait for a name lookup that hangs.
    set(CURLOPT_QUICK_EXIT, 1L);
  }
  applyNetworkVariables(exchange);
  if (!exchange.request.trustedCertificates.empty())
    set(CURLOPT_CAINFO, exchange.request.trustedCertificates.c_str());
  if (!exchange.request.ownCertificate.empty())
    set(CURLOPT_SSLCERT, exchange.request.ownCertificate.c_str());
  if (!exchange.request.checksCertificate) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

HttpReply sendHttp(const HttpRequest &request) {
  static const Curl curl;
  if (!curl.library)
    return {.failure = "libcurl.so.4 is not installed"};
  std::unique_ptr<CURL, void (*)(CURL *)> handle(curl.create(), curl.destroy);
  if (!handle)
    return {.failure = "libcurl didn't start"};

  curl_slist *headers = nullptr;
  for (const std::string &header : request.headers)
    headers = curl.append(headers, header.c_str());
  Exchange exchange{curl, handle.get(), request};
  configureExchange(exchange, headers);
  CURLcode result = curl.perform(handle.get());
  curl.destroyList(headers);
  if (exchange.thrown)
    std::rethrow_exception(exchange.thrown);
  if (!exchange.reply.failure.empty())
    return {.failure = exchange.reply.failure};
  if (result != CURLE_OK)
    return {.failure = curl.describe(result)};

  char *redirect = nullptr;
  curl.get(handle.get(), CURLINFO_RESPONSE_CODE, &exchange.reply.status);
  curl.get(handle.get(), CURLINFO_REDIRECT_URL, &redirect);
  exchange.reply.redirect = redirect ? redirect : "";
  return exchange.reply;
}

} // namespace ftc
