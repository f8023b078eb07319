//===- Template.h - A Jinja template, as transformers renders it ----------===//

#ifndef FTC_FORMATS_JINJA_TEMPLATE_H
#define FTC_FORMATS_JINJA_TEMPLATE_H

#include "formats/jinja/Value.h"

#include <ctime>

namespace ftc::jinja {

struct Node;

using Variables = std::map<std::string, Value, std::less<>>;

/// Whatever is wrong or isn't implemented is refused as `name:line: ...`. Any
/// number of threads may render at once.
class Template {
public:
  Template(std::string_view source, std::string name);

  /// `now` is what `strftime_now` prints.
  Text render(const Variables &variables, const std::tm &now,
              size_t maxSteps = 20'000'000) const;

  /// Whether it has a `{% generation %}` tag.
  bool marksGeneration() const;

private:
  std::string name;
  std::shared_ptr<const Node> root;
};

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_TEMPLATE_H
