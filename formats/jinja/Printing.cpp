//===- Printing.cpp - Values as Python and its JSON module print them -----===//

#include "formats/jinja/Builtins.h"
#include "support/Unicode.h"
#include "support/Units.h"

#include <fmt/format.h>
#include <utf8proc.h>

namespace ftc::jinja {

/// Appends `text`, with what `escape` returns in place of a character unless
/// that is empty. An escape has the origin of its character.
template <typename Escape>
static void appendEscaped(Text &out, const Text &text, Escape escape) {
  for (const Text::Run &run : text.runs()) {
    std::string escaped;
    for (std::string_view character :
         splitCharacters(text.bytes().substr(run.begin, run.end - run.begin))) {
      std::string replacement = escape(codePointOf(character));
      escaped += replacement.empty() ? character : replacement;
    }
    out.append(escaped, run.origin);
  }
}

/// The escapes that Python and JSON share.
static std::string shortEscape(int32_t code, char quote) {
  if (code == quote || code == '\\')
    return {'\\', char(code)};
  return code == '\n'   ? "\\n"
         : code == '\r' ? "\\r"
         : code == '\t' ? "\\t"
                        : "";
}

static bool isPrintable(int32_t code) {
  utf8proc_category_t category = utf8proc_category(code);
  return code == ' ' ||
         (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

static void appendStringRepr(Text &out, const Text &text) {
  auto has = [&](char c) { return text.bytes().find(c) != std::string::npos; };
  std::string_view quote = has('\'') && !has('"') ? "\"" : "'";
  out.append(quote);
  appendEscaped(out, text, [&](int32_t code) {
    std::string escape = shortEscape(code, quote[0]);
    if (!escape.empty() || isPrintable(code))
      return escape;
    return code < 0x100     ? fmt::format("\\x{:02x}", code)
           : code < 0x10000 ? fmt::format("\\u{:04x}", code)
                            : fmt::format("\\U{:08x}", code);
  });
  out.append(quote);
}

static void appendRepr(Text &out, const Value &value) {
  if (value.is(Kind::String))
    return appendStringRepr(out, value.asText());
  if (!value.isSequence() && !value.is(Kind::Dict))
    return out.append(value.is(Kind::Undefined) ? Text("Undefined")
                                                : toText(value));
  std::string_view brackets = value.is(Kind::Dict)   ? "{}"
                              : value.is(Kind::List) ? "[]"
                                                     : "()";
  out.append(brackets.substr(0, 1));
  for (size_t index = 0; index < value.items().size(); ++index) {
    out.append(index > 0 ? ", " : "");
    if (value.is(Kind::Dict)) {
      appendRepr(out, value.keys()[index]);
      out.append(": ");
    }
    appendRepr(out, value.items()[index]);
  }
  out.append(value.is(Kind::Tuple) && value.items().size() == 1 ? "," : "");
  out.append(brackets.substr(1));
}

Text toText(const Value &value) {
  Text text;
  if (value.is(Kind::String))
    return value.asText();
  if (value.is(Kind::None))
    text.append("None");
  else if (value.is(Kind::Bool))
    text.append(value.isTrue() ? "True" : "False");
  else if (value.is(Kind::Integer))
    text.append(std::to_string(value.asInteger()));
  else if (value.is(Kind::Float))
    text.append(formatDecimal(value.asNumber()));
  else if (value.isSequence() || value.is(Kind::Dict))
    appendRepr(text, value);
  else if (!value.is(Kind::Undefined))
    value.reject("something to print");
  return text;
}

Text escapeHtml(const Text &text) {
  Text escaped;
  appendEscaped(escaped, text, [](int32_t code) -> std::string {
    if (code == '"' || code == '\'')
      return "&#" + std::to_string(code) + ";";
    return code == '&'   ? "&amp;"
           : code == '<' ? "&lt;"
           : code == '>' ? "&gt;"
                         : "";
  });
  return escaped;
}

namespace {
struct JsonPrinter {
  void print(const Value &value, size_t depth);
  void printString(const Text &text);
  void printContainer(const Value &value, size_t depth);
  void breakLine(size_t depth);

  Text out;
  bool isAscii = false, sortsKeys = false;
  std::optional<Text> indent;
  Text comma, colon;
};
} // namespace

void JsonPrinter::printString(const Text &text) {
  out.append("\"");
  appendEscaped(out, text, [&](int32_t code) -> std::string {
    std::string escape = shortEscape(code, '"');
    if (!escape.empty() || (code >= ' ' && (code <= '~' || !isAscii)))
      return escape;
    if (code == '\b' || code == '\f')
      return code == '\b' ? "\\b" : "\\f";
    if (code < 0x10000)
      return fmt::format("\\u{:04x}", code);
    return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10),
                       0xDC00 + (code & 0x3FF));
  });
  out.append("\"");
}

void JsonPrinter::breakLine(size_t depth) {
  if (!indent)
    return;
  out.append("\n");
  while (depth-- > 0)
    out.append(*indent);
}

void JsonPrinter::printContainer(const Value &value, size_t depth) {
  bool isDict = value.is(Kind::Dict);
  Value::Items items = isDict ? listEntries(value) : value.items();
  if (isDict && sortsKeys)
    std::stable_sort(items.begin(), items.end());
  out.append(isDict ? "{" : "[");
  for (const Value &item : items) {
    if (&item != items.data())
      out.append(comma);
    breakLine(depth + 1);
    if (isDict) {
      const Value &key = item.items()[0];
      printString(key.is(Kind::String) ? key.asText() : toJson(key, {}));
      out.append(colon);
    }
    print(isDict ? item.items()[1] : item, depth + 1);
  }
  if (!items.empty())
    breakLine(depth);
  out.append(isDict ? "}" : "]");
}

void JsonPrinter::print(const Value &value, size_t depth) {
  if (value.is(Kind::String))
    printString(value.asText());
  else if (value.is(Kind::None))
    out.append("null");
  else if (value.is(Kind::Bool))
    out.append(value.isTrue() ? "true" : "false");
  else if (value.isNumber())
    out.append(toText(value));
  else if (value.isSequence() || value.is(Kind::Dict))
    printContainer(value, depth);
  else
    value.reject("something that JSON can hold");
}

Text toJson(const Value &value, const Arguments &arguments) {
  Value::Items given =
      arguments.bind({"ensure_ascii", "indent", "separators", "sort_keys"});
  const Value &indent = given[1], &separators = given[2];
  JsonPrinter printer{.isAscii = given[0].isTrue(),
                      .sortsKeys = given[3].isTrue()};
  if (!indent.isNothing())
    printer.indent =
        toText(indent.isWhole() ? applyOperator("*", Value::string(" "), indent)
                                : indent);
  printer.comma = Text(printer.indent ? "," : ", ");
  printer.colon = Text(": ");
  if (!separators.isNothing()) {
    printer.comma = getItem(separators, Value::integer(0)).asText();
    printer.colon = getItem(separators, Value::integer(1)).asText();
  }
  printer.print(value, 0);
  return std::move(printer.out);
}

} // namespace ftc::jinja
