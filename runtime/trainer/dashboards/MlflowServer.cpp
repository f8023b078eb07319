//===- MlflowServer.cpp - MLflow's REST interface -------------------------===//

#include "runtime/trainer/dashboards/MlflowServer.h"

#include "formats/hub/Http.h"
#include "runtime/trainer/dashboards/Encoding.h"
#include "support/Environment.h"
#include "support/Error.h"
#include "support/Terminal.h"
#include "support/Text.h"

#include <fstream>

using namespace ftc;

/// A variable, or else its namesake in the section `[mlflow]` of the file that
/// MLflow's own client reads.
static std::optional<std::string> findMlflowCredential(const char *name) {
  if (std::optional<std::string> value = findVariable({name}))
    return value;
  std::optional<std::string> home = findVariable({"HOME"});
  std::ifstream file(home ? *home + "/.mlflow/credentials" : "");
  bool isInSection = false;
  for (std::string line; std::getline(file, line);) {
    size_t sign = line.find_first_of("=:");
    if (line.starts_with('['))
      isInSection = trimSpace(line) == "[mlflow]";
    else if (isInSection && sign != line.npos &&
             lowerAscii(trimSpace(line.substr(0, sign))) == lowerAscii(name))
      return trimSpace(line.substr(sign + 1));
  }
  return std::nullopt;
}

/// As in MLflow's own client, a user name and password come before a token.
static std::optional<std::string> findMlflowAuthorization() {
  auto user = findMlflowCredential("MLFLOW_TRACKING_USERNAME");
  auto password = findMlflowCredential("MLFLOW_TRACKING_PASSWORD");
  if (user && password)
    return "Basic " + encodeBase64(*user + ":" + *password);
  auto variable = findVariable({"MLFLOW_TRACKING_TOKEN"});
  if (!variable)
    return std::nullopt;
  std::string token = trimSpace(*variable);
  if (token.find_first_of("\r\n") != token.npos)
    refuse(
        "MLFLOW_TRACKING_TOKEN has several lines; set it to the token alone");
  return "Bearer " + token;
}

MlflowServer::MlflowServer(std::string uri) : url(std::move(uri)) {
  bool isFromRecipe = !url.empty();
  if (!isFromRecipe)
    url = trimSpace(findVariable({"MLFLOW_TRACKING_URI"}).value_or(""));
  if (url.empty())
    refuse("log.mlflow names no server; set MLFLOW_TRACKING_URI, or give "
           "--set log.mlflow.uri=http://HOST:PORT");
  // The messages leave the address out, as it may hold a password.
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    refuse("{} must start with http:// or https://; for a folder or a "
           "database, start `mlflow server` on it",
           isFromRecipe ? "log.mlflow.uri" : "MLFLOW_TRACKING_URI");
  url.erase(url.find_last_not_of('/') + 1);

  address = url;
  if (size_t at = url.rfind('@'); at != url.npos) {
    if (isFromRecipe)
      refuse("log.mlflow.uri holds a login, which run.json and checkpoints "
             "would store; set MLFLOW_TRACKING_USERNAME and "
             "MLFLOW_TRACKING_PASSWORD instead");
    size_t host = url.find("//") + 2;
    address.erase(host, at + 1 - host);
  }
  headers = {"Content-Type: application/json"};
  if (std::optional<std::string> authorization = findMlflowAuthorization())
    headers.push_back("Authorization: " + *authorization);
  if (std::optional<std::string> workspace = findVariable({"MLFLOW_WORKSPACE"}))
    headers.push_back("X-MLFLOW-WORKSPACE: " +
                      percentEncode(trimSpace(*workspace)));
}

static std::string describeMlflowRefusal(const HttpReply &reply,
                                         const Json &answer) {
  constexpr size_t longestMessage = 300;
  long status = reply.status;
  std::string problem = fmt::format("it answered {}", status);
  if (status / 100 == 3)
    return problem + ", a redirect; give the address that it leads to";
  // A proxy's page of HTML says nothing that the status doesn't.
  std::string words = trimSpace(reply.errorBody);
  if (answer.contains("message") && answer["message"].is_string())
    words = answer["message"];
  else if (words.starts_with('<'))
    words.clear();
  if (!words.empty())
    problem += ": " + withVisibleControls(shortenText(words, longestMessage));
  if (status == 401 || (status == 403 && words.empty()))
    return problem + "; check MLFLOW_TRACKING_TOKEN, or "
                     "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD";
  return status >= 500 || !words.empty() ? problem
                                         : problem + ", but not as MLflow does";
}

Json MlflowServer::exchange(std::string_view call, const Json &body) const {
  std::string text;
  HttpRequest request{
      .url = fmt::format("{}/api/2.0/mlflow/{}", url, call),
      .headers = headers,
      .receive = collectBody(text),
      .shouldStop = shouldStop,
      .trustedCertificates =
          findVariable({"MLFLOW_TRACKING_SERVER_CERT_PATH"}).value_or(""),
      .ownCertificate =
          findVariable({"MLFLOW_TRACKING_CLIENT_CERT_PATH"}).value_or(""),
      .checksCertificate = !isSwitchedOn({"MLFLOW_TRACKING_INSECURE_TLS"})};
  if (!body.is_null())
    request.body = body.dump(-1, ' ', false, Json::error_handler_t::replace);
  HttpReply reply =
      shouldStop() ? HttpReply{.failure = "stopped"} : sendHttp(request);
  if (!reply.failure.empty())
    fail("{}", shouldStop() ? "it is too slow" : reply.failure);

  bool agreed = reply.status / 100 == 2;
  Json answer = Json::parse(agreed ? text : reply.errorBody, nullptr,
                            /*allow_exceptions=*/false);
  if (agreed && answer.is_object())
    return answer;
  if (body.is_null() && answer.contains("error_code") &&
      answer["error_code"] == "RESOURCE_DOES_NOT_EXIST")
    return nullptr;
  if (reply.status == 400)
    throw MlflowRefusal(describeMlflowRefusal(reply, answer));
  fail("{}", describeMlflowRefusal(reply, answer));
}

Json MlflowServer::post(std::string_view call, const Json &body) const {
  return exchange(call, body);
}

Json MlflowServer::find(std::string_view call) const {
  return exchange(call, nullptr);
}
