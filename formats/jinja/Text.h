//===- Text.h - A string that knows where its bytes came from -------------===//

#ifndef FTC_FORMATS_JINJA_TEXT_H
#define FTC_FORMATS_JINJA_TEXT_H

#include "formats/jinja/Budget.h"

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ftc::jinja {

/// What is wrong with a template or with what it was given. `Template` adds the
/// place.
struct Problem : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Origin {
  /// 0 for the template's own text. Other numbers are the caller's to give.
  uint32_t source = 0;
  /// Written inside `{% generation %}`.
  bool isGenerated = false;

  bool operator==(const Origin &) const = default;
};

class Text {
public:
  static constexpr size_t maxBytes = size_t{64} << 20;

  /// An empty run marks where an empty string of some source was put.
  struct Run {
    size_t begin, end;
    Origin origin;
  };

  Text(std::string_view bytes = {}, Origin origin = {}) {
    append(bytes, origin);
  }

  std::string_view bytes() const { return contents; }
  size_t size() const { return contents.size(); }
  std::span<const Run> runs() const { return pieces; }

  void append(std::string_view bytes, Origin origin = {});
  void append(const Text &other);

  /// `part` is a view into `bytes()`.
  Text slice(std::string_view part) const;

  void markGenerated();

private:
  std::basic_string<char, std::char_traits<char>, Budgeted<char>> contents;
  BudgetedVector<Run> pieces;
};

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_TEXT_H
