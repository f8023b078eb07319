//===- HubId.h - The name of a repository on the hub ----------------------===//

#ifndef FTC_FORMATS_HUB_HUBID_H
#define FTC_FORMATS_HUB_HUBID_H

#include <string>

namespace ftc {

struct HubId {
  enum class Kind { Model, Dataset };

  Kind kind;
  /// `owner/name`
  std::string name;

  bool isModel() const { return kind == Kind::Model; }
  std::string_view getNoun() const { return isModel() ? "model" : "data set"; }
  /// What follows the hub's address in that of its page.
  std::string getPath() const { return isModel() ? name : "datasets/" + name; }
};

} // namespace ftc

#endif // FTC_FORMATS_HUB_HUBID_H
