//===- Repeats.cpp - Lines that repeat, written once ----------------------===//

#include "passes/inspect/Repeats.h"

#include "support/Error.h"
#include "support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

namespace ftc {

constexpr llvm::StringLiteral repeatEnd = "} end";

static size_t findComment(StringRef line) {
  bool isQuoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (isQuoted && line[i] == '\\')
      ++i;
    else if (line[i] == '"')
      isQuoted = !isQuoted;
    else if (!isQuoted && line.substr(i).starts_with("//"))
      return i;
  }
  return line.size();
}

/// The next `{` that a digit follows, which MLIR itself never prints.
static size_t findSeries(StringRef code) {
  size_t at = code.find('{');
  while (at != StringRef::npos &&
         !(at + 1 < code.size() && llvm::isDigit(code[at + 1])))
    at = code.find('{', at + 1);
  return at;
}

namespace {
/// A line as the text around its numbers.
struct SplitLine {
  explicit SplitLine(StringRef text);

  StringRef text;
  size_t indent;
  SmallVector<StringRef> pieces;
  SmallVector<int64_t> numbers;
  /// Equal for lines that differ in their numbers alone.
  size_t shape = 0;
};

struct Repeat {
  size_t period = 0, copies = 0;

  size_t countHiddenLines() const { return period * (copies - 1); }
};
} // namespace

/// Those in `f32` and `@mul_2` tell things apart, and those in `%x_7` and
/// `@layers.3` count them.
static bool isCountingNumber(StringRef before) {
  StringRef word = before.substr(before.find_last_of(" ,([<=") + 1);
  if (word.starts_with("@"))
    return word.ends_with(".") || word.ends_with("cache/");
  return word.empty() || llvm::is_contained(StringRef("%#!"), word.front());
}

SplitLine::SplitLine(StringRef text)
    : text(text), indent(text.find_first_not_of(' ')) {
  StringRef code = text.take_front(findComment(text));
  size_t start = 0;
  for (size_t at = 0; at < code.size();) {
    StringRef digits = code.substr(at).take_while(llvm::isDigit);
    int64_t number = 0;
    if (!digits.getAsInteger(10, number) && digits == std::to_string(number) &&
        !code.substr(at + digits.size()).starts_with("x") &&
        isCountingNumber(code.take_front(at))) {
      pieces.push_back(text.slice(start, at));
      numbers.push_back(number);
      start = at + digits.size();
    }
    at += std::max<size_t>(digits.size(), 1);
  }
  pieces.push_back(text.substr(start));
}

/// The run of whole ops at the front of `lines` that hides the most.
static Repeat findRepeat(ArrayRef<SplitLine> lines) {
  constexpr size_t deepest = 4, longestPeriod = 2000, fewestCopies = 4;
  const SplitLine &first = lines.front();
  Repeat best;
  if (first.indent > deepest || first.text.ltrim().starts_with("}"))
    return best;
  size_t most = std::min(lines.size() / fewestCopies, longestPeriod);
  for (size_t period = 1; period <= most; ++period) {
    if (lines[period].indent < first.indent)
      break;
    size_t end = period;
    while (end < lines.size() && lines[end].shape == lines[end - period].shape)
      ++end;
    Repeat repeat{period, end / period};
    if (repeat.copies >= fewestCopies &&
        repeat.countHiddenLines() > best.period * best.copies)
      best = repeat;
  }
  return best;
}

static std::string formatSeries(ArrayRef<int64_t> numbers) {
  if (llvm::all_equal(numbers))
    return std::to_string(numbers[0]);
  size_t first = 0, length = 0;
  for (size_t start = 0, end = 2; end <= numbers.size(); ++end) {
    if (end - start > 2 && numbers[end - 1] - numbers[end - 2] !=
                               numbers[start + 1] - numbers[start])
      start = end - 2;
    if (end - start > std::max<size_t>(length, 2)) {
      first = start;
      length = end - start;
    }
  }
  SmallVector<std::string> items;
  for (size_t i = 0; i < numbers.size(); ++i) {
    items.push_back(std::to_string(numbers[i]));
    if (length > 0 && i == first) {
      i += length - 1;
      items.back() += ".." + std::to_string(numbers[i]);
    }
  }
  return "{" + llvm::join(items, ",") + "}";
}

static void writeRepeat(ArrayRef<SplitLine> lines, Repeat repeat,
                        std::string &text) {
  std::string indent(lines[0].indent, ' ');
  text += fmt::format("{}repeat {} {{\n", indent, repeat.copies);
  for (size_t i = 0; i < repeat.period; ++i) {
    text += "  ";
    for (size_t place = 0; place < lines[i].numbers.size(); ++place) {
      SmallVector<int64_t> series;
      for (size_t copy = 0; copy < repeat.copies; ++copy)
        series.push_back(lines[copy * repeat.period + i].numbers[place]);
      text += lines[i].pieces[place].str() + formatSeries(series);
    }
    text += lines[i].pieces.back().str() + "\n";
  }
  text += indent + repeatEnd.str() + "\n";
}

std::string foldRepeats(StringRef text) {
  constexpr size_t fewestHiddenLines = 6;
  std::vector<SplitLine> lines;
  llvm::StringMap<size_t> shapes;
  for (StringRef raw : llvm::split(text.rtrim('\n'), '\n')) {
    SplitLine &line = lines.emplace_back(raw);
    std::string shape = llvm::join(line.pieces, "\n");
    // A line that looks folded already matches no other.
    if (findSeries(raw.take_front(findComment(raw))) != StringRef::npos)
      shape += std::to_string(lines.size());
    line.shape = shapes.try_emplace(shape, shapes.size()).first->second;
  }
  std::string folded;
  for (ArrayRef<SplitLine> rest = lines; !rest.empty();) {
    Repeat repeat = findRepeat(rest);
    if (repeat.countHiddenLines() >= fewestHiddenLines) {
      writeRepeat(rest, repeat, folded);
      rest = rest.drop_front(repeat.period * repeat.copies);
    } else {
      folded += rest.front().text.str() + "\n";
      rest = rest.drop_front();
    }
  }
  return folded;
}

/// Empty unless `text` is a series of so many numbers.
static SmallVector<int64_t> parseSeries(StringRef text, int64_t copies) {
  SmallVector<int64_t> numbers;
  int64_t inRange = copies - int64_t(text.count(','));
  for (StringRef item : llvm::split(text, ',')) {
    auto [from, to] = item.trim().split("..");
    int64_t first = 0, last = 0;
    if (from.getAsInteger(10, first) || first < 0)
      return {};
    numbers.push_back(first);
    if (!item.contains(".."))
      continue;
    if (to.getAsInteger(10, last) || last < 0 || inRange < 2 ||
        (last - first) % (inRange - 1) != 0)
      return {};
    for (int64_t i = 1; i < inRange; ++i)
      numbers.push_back(first + (last - first) / (inRange - 1) * i);
  }
  return std::ssize(numbers) == copies ? numbers : SmallVector<int64_t>();
}

/// Appends a line of a repeat to each copy. `place` is for messages.
static void expandLine(StringRef line, const std::string &place,
                       std::vector<std::string> &copies) {
  StringRef code = line.take_front(findComment(line));
  for (size_t at = 0; (at = findSeries(code)) != StringRef::npos;) {
    auto [series, rest] = code.substr(at + 1).split('}');
    SmallVector<int64_t> numbers = parseSeries(series, std::ssize(copies));
    if (numbers.empty())
      refuse("{}: error: {{{}}} is not {} whole numbers, one for each copy; "
             "give a range with even steps, such as {{0..{}}}, or list them",
             place, series.str(), copies.size(), copies.size() - 1);
    for (auto [copy, number] : llvm::zip(copies, numbers))
      copy += code.take_front(at).str() + std::to_string(number);
    code = rest;
  }
  for (std::string &copy : copies)
    copy += code.str() + (&copy == copies.data() ? "\n" : " ");
}

std::string expandRepeats(StringRef text, StringRef origin) {
  constexpr size_t mostCopies = 100'000;
  std::string expanded, opening;
  std::vector<std::string> copies;
  size_t number = 0, repeatedBytes = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    auto getPlace = [&] { return fmt::format("{}:{}", origin.str(), number); };
    ++number;
    StringRef code = line.take_front(findComment(line)).trim();
    if (code.consume_front("repeat ")) {
      size_t count = 0;
      if (!copies.empty())
        break;
      if (!code.consume_back("{") || code.trim().getAsInteger(10, count) ||
          count < 1 || count > mostCopies)
        refuse("{}: error: expected 'repeat N {{', with N from 1 to {}",
               getPlace(), mostCopies);
      copies.resize(count);
      opening = getPlace();
      expanded += "\n";
    } else if (copies.empty()) {
      expanded += line.str() + "\n";
    } else if (code == repeatEnd) {
      expanded += llvm::join(copies, "") + "\n";
      copies.clear();
    } else {
      repeatedBytes += (line.size() + 1) * copies.size();
      if (repeatedBytes > maxDocumentBytes)
        refuse("{}: error: the repeats up to this one stand for more than {} "
               "MiB; ask for fewer copies",
               opening, maxDocumentBytes >> 20);
      expandLine(line, getPlace(), copies);
    }
  }
  if (!copies.empty())
    refuse("{}: error: this repeat needs a '{}' before any other", opening,
           repeatEnd.str());
  expanded.pop_back();
  return expanded;
}

} // namespace ftc
