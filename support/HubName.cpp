//===- HubName.cpp - How a name on the hub is spelled ---------------------===//

#include "support/HubName.h"

#include <algorithm>

using namespace ftc;

bool ftc::staysInsideFolder(std::string_view path) {
  std::string enclosed = fmt::format("/{}/", path);
  return enclosed.find("//") == path.npos &&
         enclosed.find("/./") == path.npos &&
         enclosed.find("/../") == path.npos && path.find('\0') == path.npos;
}

std::pair<std::string, std::string> ftc::splitRevision(std::string_view name) {
  size_t at = name.find('@');
  return {std::string(name.substr(0, at)),
          std::string(at == name.npos ? "main" : name.substr(at + 1))};
}

bool ftc::isHubId(std::string_view name) {
  auto [id, revision] = splitRevision(name);
  auto isAllowed = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return staysInsideFolder(id) && staysInsideFolder(revision) &&
         std::ranges::all_of(id, isAllowed) &&
         std::ranges::count(id, '/') <= 1 && !id.starts_with('.') &&
         id.find("--") == id.npos;
}
