//===- Text.cpp - A string that knows where its bytes came from -----------===//

#include "formats/jinja/Text.h"

#include <algorithm>

namespace ftc::jinja {

void Text::append(std::string_view bytes, Origin origin) {
  Budget::spend(sizeof(Run));
  if (bytes.empty() && origin.source == 0)
    return;
  if (size() + bytes.size() > maxBytes || pieces.size() > maxBytes / 16)
    throw Problem("a string has grown beyond 64 MiB");
  if (pieces.empty() || pieces.back().origin != origin)
    pieces.push_back({size(), size(), origin});
  contents += bytes;
  pieces.back().end = size();
}

void Text::append(const Text &other) {
  for (const Run &run : other.pieces)
    append(other.bytes().substr(run.begin, run.end - run.begin), run.origin);
}

Text Text::slice(std::string_view part) const {
  size_t begin = part.data() - contents.data(), end = begin + part.size();
  Text result;
  auto run = std::ranges::lower_bound(pieces, begin, {}, &Run::end);
  for (; run != pieces.end() && run->begin <= end; ++run) {
    size_t from = std::max(run->begin, begin), to = std::min(run->end, end);
    if (from < to || run->begin == run->end || part.empty())
      result.append(bytes().substr(from, to - from), run->origin);
  }
  return result;
}

void Text::markGenerated() {
  for (Run &run : pieces)
    run.origin.isGenerated = true;
}

} // namespace ftc::jinja
