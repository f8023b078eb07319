//===- Dataset.cpp - Examples as they are trained -------------------------===//

#include "runtime/tasks/text/Dataset.h"

#include "support/Hash.h"
#include "support/Json.h"
#include "support/Terminal.h"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>

namespace ftc {

/// In `records`, the columns follow it, then the ids, `rest`, the flags and
/// padding.
struct Dataset::Header {
  uint32_t tokens, shared, fork, file;
  uint64_t line, group, notes;
  double weight;
  uint64_t content;
  uint32_t rest, columns;

  size_t countBytes() const {
    size_t bytes = sizeof(Header) + columns * sizeof(double) +
                   (tokens + rest) * sizeof(TokenId) + tokens;
    return (bytes + alignof(Header) - 1) / alignof(Header) * alignof(Header);
  }
};

size_t Example::rows() const { return std::ranges::count(trained, 1); }

void Dataset::add(const Example &example, const ExampleOrigin &origin) {
  size_t notes = std::ranges::find(noteLists, origin.notes) - noteLists.begin();
  if (notes == noteLists.size())
    noteLists.push_back(origin.notes);
  Header header{uint32_t(example.tokens()),
                uint32_t(example.shared),
                uint32_t(example.fork),
                uint32_t(origin.file),
                example.line,
                origin.group,
                notes,
                example.weight,
                origin.content,
                uint32_t(example.rest.size()),
                uint32_t(example.columns.size())};
  std::string record(reinterpret_cast<const char *>(&header), sizeof(header));
  record.append(reinterpret_cast<const char *>(example.columns.data()),
                example.columns.size_bytes());
  for (std::span<const TokenId> ids : {example.ids, example.rest})
    record.append(reinterpret_cast<const char *>(ids.data()), ids.size_bytes());
  record.append(reinterpret_cast<const char *>(example.trained.data()),
                example.tokens());
  record.resize(header.countBytes());
  enlist(records->size(), header, example);
  records->append(record);
}

void Dataset::enlist(uint64_t offset, const Header &header,
                     const Example &example) {
  offsets.push_back(offset);
  sum = {sum.tokens + example.tokens(), sum.rows + example.rows(), size()};
  for (const std::string &note : noteLists[header.notes])
    ++noted[note];
}

const Dataset::Header &Dataset::headerAt(uint64_t offset) const {
  const char *start = records->bytes().data() + offset;
  const auto &header = *reinterpret_cast<const Header *>(start);
  records->noteRead({start, header.countBytes()});
  return header;
}

Example Dataset::exampleAfter(const Header &header) {
  const auto *columns = reinterpret_cast<const double *>(&header + 1);
  const auto *ids = reinterpret_cast<const TokenId *>(columns + header.columns);
  const auto *trained =
      reinterpret_cast<const uint8_t *>(ids + header.tokens + header.rest);
  return {{ids, header.tokens},
          {trained, header.tokens},
          header.weight,
          header.line,
          header.shared,
          header.fork,
          {ids + header.tokens, header.rest},
          {columns, header.columns}};
}

Example Dataset::operator[](size_t index) const {
  return exampleAfter(headerAt(offsets.at(index)));
}

std::filesystem::path Dataset::fileOf(size_t index) const {
  size_t file = headerAt(offsets.at(index)).file;
  return file < files.size() ? files[file].name : source;
}

std::string Dataset::placeOf(size_t index) const {
  return fmt::format("{}:{}", fileOf(index).string(), (*this)[index].line);
}

uint64_t Dataset::groupOf(size_t index) const {
  return headerAt(offsets.at(index)).group;
}

uint64_t Dataset::contentOf(size_t index) const {
  return headerAt(offsets.at(index)).content;
}

Dataset Dataset::select(const std::function<bool(size_t)> &isChosen) const {
  Dataset part;
  part.source = source;
  part.files = files;
  part.columnNames = columnNames;
  part.records = records;
  part.noteLists = noteLists;
  for (size_t index = 0; index < size(); ++index) {
    if (!isChosen(index))
      continue;
    const Header &header = headerAt(offsets[index]);
    part.enlist(offsets[index], header, exampleAfter(header));
  }
  return part;
}

Totals Dataset::totals(std::span<const size_t> indices) const {
  Totals part{.examples = indices.size()};
  for (size_t index : indices) {
    Example example = (*this)[index];
    part.tokens += example.tokens();
    part.rows += example.rows();
  }
  return part;
}

std::string Dataset::hash() const {
  Hasher hasher;
  for (size_t index = 0; index < size(); ++index) {
    Example example = (*this)[index];
    std::array sizes{example.tokens(), example.shared, example.fork};
    hasher.update(sizes.data(), sizeof(sizes));
    hasher.update(&example.weight, sizeof(example.weight));
    hasher.update(example.columns.data(), example.columns.size_bytes());
    hasher.update(example.ids.data(), example.ids.size_bytes());
    hasher.update(example.trained.data(), example.trained.size());
  }
  return hasher.hex();
}

DataCounts Dataset::counts() const {
  DataCounts all = noted;
  for (const auto &[reason, count] : dropped)
    all[reason] += count;
  return all;
}

std::string Dataset::summary() const {
  std::string text =
      fmt::format("{} example{}, {} tokens ({} trained)", sum.examples,
                  sum.examples == 1 ? "" : "s", sum.tokens, sum.rows);
  for (const auto &[what, count] : counts())
    text += fmt::format("; {} {}", count, what);
  const char *separator = "; unused columns: ";
  for (const std::string &column : unusedColumns)
    text += std::exchange(separator, ", ") + withVisibleControls(column);
  return text;
}

// A cache entry is the records, a JSON object with the rest, and the offset of
// that object.

void Dataset::save(const CacheFolder &cache, std::string_view key) const {
  constexpr size_t blockBytes = 1 << 20;
  std::string_view rest = records->bytes();
  uint64_t end = rest.size();
  std::string tail =
      Json{{"notes", noteLists},          {"dropped", dropped},
           {"unused", unusedColumns},     {"system", systemPrompts},
           {"whole_tokens", wholeTokens}, {"cut_tokens", cutTokens},
           {"skipped", firstSkipped},     {"columns", columnNames}}
          .dump(-1, ' ', false, Json::error_handler_t::replace);
  tail.append(reinterpret_cast<const char *>(&end), sizeof(end));
  std::string_view unwritten = tail;
  cache.store(key, end + tail.size(), [&] {
    std::string_view block = rest.substr(0, blockBytes);
    rest.remove_prefix(block.size());
    records->noteRead(block);
    return block.empty() ? std::exchange(unwritten, {}) : block;
  });
}

std::optional<Dataset> Dataset::load(const CacheFolder &cache,
                                     std::string_view key) {
  std::optional<CacheFolder::Entry> entry = cache.find(key);
  if (!entry)
    return std::nullopt;
  std::string_view bytes = entry->contents;
  uint64_t end = 0;
  bytes.remove_suffix(sizeof(end));
  std::memcpy(&end, bytes.data() + bytes.size(), sizeof(end));
  Json rest = Json::parse(bytes.substr(end));

  Dataset data;
  data.records = std::make_shared<Spool>(std::move(entry->file));
  rest.at("notes").get_to(data.noteLists);
  rest.at("dropped").get_to(data.dropped);
  rest.at("unused").get_to(data.unusedColumns);
  rest.at("system").get_to(data.systemPrompts);
  rest.at("whole_tokens").get_to(data.wholeTokens);
  rest.at("cut_tokens").get_to(data.cutTokens);
  rest.at("columns").get_to(data.columnNames);
  rest.at("skipped").get_to(data.firstSkipped);
  for (uint64_t offset = 0; offset < end;) {
    const Header &header = data.headerAt(offset);
    data.enlist(offset, header, exampleAfter(header));
    offset += header.countBytes();
  }
  return data;
}

} // namespace ftc
