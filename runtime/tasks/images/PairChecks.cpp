//===- PairChecks.cpp - What decoding a pair showed, kept between runs ----===//

#include "runtime/tasks/images/PairChecks.h"

using namespace ftc;

/// Changes with the runtime's code, so that a fix is never hidden by the cache.
constexpr std::string_view decoderHash =
#include "runtime/tasks/SourceHash.inc"
    ;

PairChecks::PairChecks(const Settings &settings,
                       const std::filesystem::path &source, int channels,
                       int classes)
    : method(fmt::format("{} {} {} {}", decoderHash, source.string(), channels,
                         classes)) {
  for (const char *key :
       {"data.labels", "data.mask_threshold", "data.unknown_labels",
        "data.mask_orientation", "data.mask_reading"})
    method += "\n" + settings.get(key).str();
  if (std::optional<CacheFolder::Entry> entry = folder.find(method))
    SortedJson::parse(entry->contents).get_to(known);
}

std::optional<PairFacts> PairChecks::find(const std::string &key,
                                          std::string_view mask) {
  std::scoped_lock lock(mutex);
  auto found = known.find(key);
  if (found == known.end())
    return std::nullopt;
  const Json json = Json::parse(found->second);
  const Json &alpha = json["alpha"], &turn = json["turn"];
  PairFacts facts{.height = json["height"],
                  .width = json["width"],
                  .pixelHash = json["pixels"],
                  .alpha = {alpha[0], alpha[1]},
                  .maskTurn = {turn[0], turn[1], turn[2]}};
  for (const Json &entry : json["census"])
    facts.census.entries[entry[0]] = {
        entry[1], mask,
        entry.size() > 2 ? std::optional(entry[2].get<Color>()) : std::nullopt};
  if (json.contains("fit"))
    facts.fit = {json["fit"][0], json["fit"][1]};
  return facts;
}

void PairChecks::add(const std::string &key, const PairFacts &facts) {
  auto [transposes, flipsRows, flipsColumns] = facts.maskTurn;
  Json json = {{"height", facts.height},
               {"width", facts.width},
               {"pixels", facts.pixelHash},
               {"alpha", {facts.alpha.kind, facts.alpha.ink}},
               {"turn", {transposes, flipsRows, flipsColumns}}};
  for (const auto &[value, found] : facts.census.entries) {
    json["census"].push_back({value, found.pixels});
    if (found.shown)
      json["census"].back().push_back(*found.shown);
  }
  if (facts.fit)
    json["fit"] = {facts.fit->shown, facts.fit->stored};
  std::scoped_lock lock(mutex);
  known[key] = json.dump();
  hasNews = true;
}

void PairChecks::save() const {
  if (hasNews)
    folder.store(method, SortedJson(known).dump());
}
