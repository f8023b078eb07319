//===- MlflowServer.h - MLflow's REST interface ---------------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_MLFLOWSERVER_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_MLFLOWSERVER_H

#include "support/Json.h"

#include <functional>

namespace ftc {

/// The server finds fault with the request itself, so repeating it is no use.
struct MlflowRefusal : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Holds the credentials, and puts them in nothing but requests.
class MlflowServer {
public:
  /// `uri` is that of `log.mlflow`. If it is empty, MLFLOW_TRACKING_URI has it.
  explicit MlflowServer(std::string uri);

  /// `call` is such as `runs/create`. Fails unless the server agrees.
  Json post(std::string_view call, const Json &body) const;
  /// `call` ends in its query. Null if there is no such thing.
  Json find(std::string_view call) const;

  /// Without any user name or password.
  const std::string &getAddress() const { return address; }

  /// Ends a request early once it says so.
  std::function<bool()> shouldStop;

private:
  Json exchange(std::string_view call, const Json &body) const;

  std::string url, address;
  std::vector<std::string> headers;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_MLFLOWSERVER_H
