//===- LineFormat.cpp - The format string of log.line ---------------------===//

#include "runtime/trainer/logging/LineFormat.h"

#include "support/Error.h"
#include "support/Suggest.h"

using namespace ftc;

/// `field` is `name` or `name:spec`.
static std::string formatField(std::string_view field,
                               const LineFields &fields) {
  std::string name(field.substr(0, field.find(':')));
  auto found = fields.find(name);
  if (found == fields.end()) {
    std::vector<std::string> names;
    for (const auto &[known, value] : fields)
      names.push_back(known);
    refuse("has the unknown field '{}' (the fields are {}){}", name,
           quotedList(names), didYouMean(name, names));
  }
  std::string_view spec = field.substr(std::min(name.size() + 1, field.size()));
  std::optional<NumberFormat> format = NumberFormat::parse(spec);
  if (!format || !format->accepts(found->second))
    refuse("has the format spec '{}', which is not valid for the {} '{}'", spec,
           std::holds_alternative<double>(found->second) ? "float" : "integer",
           name);
  return format->format(found->second);
}

std::string ftc::formatLine(std::string_view pattern,
                            const LineFields &fields) {
  std::string line;
  while (!pattern.empty()) {
    char c = pattern.front();
    size_t close = pattern.find('}'), length = 1;
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      line += c;
      length = 2;
    } else if (c == '{' && close != pattern.npos) {
      line += formatField(pattern.substr(1, close - 1), fields);
      length = close + 1;
    } else if (c == '{' || c == '}') {
      refuse("has a single '{0}'; write '{0}{0}' to print one", c);
    } else {
      line += c;
    }
    pattern.remove_prefix(length);
  }
  return line;
}
