//===- Pairs.cpp - Which images and masks each set has --------------------===//

#include "runtime/tasks/images/Pairs.h"

#include "runtime/tasks/HoldOut.h"
#include "runtime/tasks/images/ImageFolder.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "support/Regex.h"
#include "support/Unicode.h"
#include "support/Units.h"

#include <set>

using namespace ftc;

namespace fs = std::filesystem;

namespace {
/// A folder of images, and the folder of their masks.
struct Layout {
  fs::path images, masks;
};

class Matcher {
public:
  explicit Matcher(const Layout &layout);

  /// Every image, and as problems the masks that have none.
  std::vector<Pair> matchAll() const;
  std::vector<Pair> matchList(const fs::path &list) const;

private:
  Pair match(const std::string &name) const;
  std::optional<std::string> findListed(std::string_view line) const;

  Layout layout;
  ImageFolder images, masks;
};
} // namespace

Matcher::Matcher(const Layout &layout) : layout(layout) {
  for (const fs::path &folder : {layout.images, layout.masks})
    if (!fs::is_directory(folder))
      refuse("there is no folder {}; data.root must hold images/ and masks/",
             folder.string());
  images = listImages(layout.images);
  masks = listImages(layout.masks);
}

Pair Matcher::match(const std::string &name) const {
  const std::vector<fs::path> &own = images.at(name);
  Pair pair{name, own[0]};
  auto mask = masks.find(name);
  for (const char *suffix : {"_mask", "_label", "_gt", "_seg", "_segmentation"})
    if (mask == masks.end() && !images.contains(name + suffix))
      mask = masks.find(name + suffix);
  if (mask == masks.end()) {
    pair.problem = fmt::format("{}: there is no mask for it, such as {}.png",
                               pair.image, (layout.masks / name).string());
    return pair;
  }
  pair.mask = mask->second[0];
  for (const auto &files : {own, mask->second})
    if (files.size() > 1)
      pair.problem = fmt::format("{} and {} have the same name; remove one",
                                 files[0].string(), files[1].string());
  return pair;
}

std::vector<Pair> Matcher::matchAll() const {
  std::vector<Pair> pairs;
  std::set<std::string> used;
  for (const auto &[name, files] : images)
    used.insert(pairs.emplace_back(match(name)).mask);
  for (const auto &[name, files] : masks)
    if (!used.contains(files[0]))
      pairs.push_back(
          {.name = name,
           .problem = fmt::format("{}: there is no image for it in {}",
                                  files[0].string(), layout.images.string())});
  return pairs;
}

static std::string_view stripSpace(std::string_view text) {
  return stripLeft(stripRight(text));
}

/// What a spreadsheet adds to a column of names: empty cells, and quotes.
static std::string_view stripCell(std::string_view line) {
  line = stripSpace(line.substr(0, line.find_last_not_of(",; \t") + 1));
  if (line.size() >= 2 && line.front() == '"' && line.back() == '"')
    line = line.substr(1, line.size() - 2);
  return stripSpace(line);
}

/// A line may also give the name's extension, and a path to the images.
std::optional<std::string> Matcher::findListed(std::string_view line) const {
  std::string path(stripCell(line));
  std::ranges::replace(path, '\\', '/');
  path = fs::path(path).lexically_normal();
  size_t folder = ('/' + path).rfind("/images/");
  std::string inside = folder == path.npos ? path : path.substr(folder + 7);
  for (const std::string &name :
       {std::string(line), path, dropImageExtension(path), inside,
        dropImageExtension(inside)})
    if (images.contains(name))
      return name;
  return std::nullopt;
}

std::vector<Pair> Matcher::matchList(const fs::path &list) const {
  std::vector<Pair> pairs;
  LineReader reader(list);
  while (std::optional<std::string_view> text = reader.next()) {
    std::string line = normalizeName(*text);
    std::string_view cell = stripCell(line);
    std::optional<std::string> name = findListed(line);
    if (!name && (cell.empty() || cell.starts_with('#')))
      continue;
    if (name)
      pairs.push_back(match(*name));
    else if (findInvalidUtf8(*text) != text->npos)
      pairs.push_back({.name = line,
                       .problem = fmt::format(
                           "{}:{}: is not valid UTF-8; save the list as UTF-8",
                           list.string(), reader.lineNumber())});
    else
      pairs.push_back({.name = line,
                       .problem = fmt::format(
                           "{}:{}: {} has no image named {}; a list holds "
                           "one name on each line, and no heading",
                           list.string(), reader.lineNumber(),
                           layout.images.string(), abbreviate(cell))});
  }
  return pairs;
}

static Layout getLayout(const fs::path &folder) {
  return {folder / "images", folder / "masks"};
}

/// `root/train/images`, or `root/images/train`.
static std::optional<Layout> findSplitFolder(const fs::path &root,
                                             const fs::path &split) {
  for (const Layout &layout :
       {getLayout(root / split),
        Layout{root / "images" / split, root / "masks" / split}})
    if (fs::is_directory(layout.images))
      return layout;
  return std::nullopt;
}

static PairSet readFolder(const Layout &layout) {
  return {layout.images, Matcher(layout).matchAll()};
}

/// The list or folder that `key` names, beside the recipe or else in the root.
static PairSet readNamedSet(const Settings &settings, std::string_view key,
                            std::vector<std::string> &notes) {
  fs::path path = settings.getPath(key);
  std::optional<fs::path> root = settings.findString("data.root");
  if (root && !fs::exists(path)) {
    if (std::optional<Layout> layout = findSplitFolder(*root, path.filename()))
      return readFolder(*layout);
    if (fs::exists(*root / path.filename())) {
      notes.push_back(fmt::format(
          "there is no {}, so {} is the one in data.root", path.string(), key));
      path = *root / path.filename();
    }
  }
  if (!fs::exists(path))
    settings.reject(
        key, fmt::format("there is no list or folder {}", path.string()));
  if (!fs::is_directory(path))
    return {
        path,
        Matcher(getLayout(root.value_or(path.parent_path()))).matchList(path)};
  fs::path parent = path.parent_path();
  if (parent.filename() == "images" && !fs::exists(path / "images"))
    return readFolder({path, parent.parent_path() / "masks" / path.filename()});
  return readFolder(getLayout(path.filename() == "images" ? parent : path));
}

static std::set<std::string> collectImages(const PairSet &set) {
  std::set<std::string> images;
  for (const Pair &pair : set.pairs)
    if (!pair.image.empty())
      images.insert(pair.image);
  return images;
}

/// With no `data.train`: the root's folder `train`, or else all of the root
/// that is not evaluated on.
static void readRoot(const Settings &settings, Splits &splits) {
  if (!settings.hasValue("data.root"))
    refuse("the recipe has no data; set data.root to a folder that holds "
           "images/ and masks/");
  fs::path root = settings.getPath("data.root");
  std::optional<Layout> layout = findSplitFolder(root, "train");
  splits.train = readFolder(layout.value_or(getLayout(root)));
  if (splits.eval) {
    std::set<std::string> held = collectImages(*splits.eval);
    std::erase_if(splits.train.pairs,
                  [&](const Pair &pair) { return held.contains(pair.image); });
  } else if (!layout && fs::exists(root / "train.txt")) {
    splits.notes.push_back(
        fmt::format("{} is not used, since data.train doesn't name it",
                    (root / "train.txt").string()));
  }
  if (!layout || settings.get("data.eval").text() != "auto")
    return;
  for (const char *name : {"val", "valid", "validation", "eval"})
    if (std::optional<Layout> held = findSplitFolder(root, name);
        held && !splits.eval)
      splits.eval = readFolder(*held);
}

static void findGroups(const Settings &settings, PairSet &set) {
  std::optional<Regex> pattern;
  if (settings.hasValue("data.group_by"))
    pattern.emplace(settings.getString("data.group_by"), "data.group_by");
  for (Pair &pair : set.pairs) {
    std::optional<std::string_view> group =
        pattern ? pattern->capture(pair.name) : std::string_view(pair.name);
    if (!group && pair.problem.empty())
      pair.problem =
          fmt::format("{}: data.group_by matches nothing in the name {}",
                      pair.image, abbreviate(pair.name));
    pair.group = mix({uint64_t(settings.getInteger("data.split_seed")),
                      hashToInteger(group.value_or(pair.name))});
  }
}

void ftc::refuseSingleGroup(const Settings &settings, const fs::path &source,
                            size_t pairs) {
  settings.reject(
      "data.eval",
      fmt::format("data.eval can't hold out a fraction of {}, which has only "
                  "one {}",
                  source.string(),
                  pairs == 1 ? "image" : "group by data.group_by"));
}

static void holdOutByName(const Settings &settings, Splits &splits) {
  std::vector<Pair> all = std::exchange(splits.train.pairs, {});
  std::vector<bool> heldOut = chooseHeldOut(
      all.size(), [&](size_t index) { return all[index].group; },
      settings.getNumber("data.eval"));
  splits.eval = PairSet{splits.train.source};
  for (size_t index = 0; index < all.size(); ++index)
    (heldOut[index] ? *splits.eval : splits.train).pairs.push_back(all[index]);
  if (splits.eval->pairs.empty() && !all.empty())
    refuseSingleGroup(settings, splits.train.source, all.size());
}

static void noteRepeats(Splits &splits) {
  const PairSet &set = splits.train;
  size_t distinct = collectImages(set).size();
  size_t listed = std::ranges::count_if(
      set.pairs, [](const Pair &pair) { return !pair.image.empty(); });
  if (listed > distinct)
    splits.notes.push_back(fmt::format(
        "{} repeats {}, and each line is trained on", set.source.string(),
        formatCount(listed - distinct, "name")));
}

Splits ftc::findPairs(const Settings &settings) {
  bool holdsOut = settings.isNumber("data.eval");
  for (const char *key : {"data.group_by", "data.split_seed"})
    if (!holdsOut && settings.isSetByUser(key) && settings.hasValue(key))
      settings.reject(key,
                      fmt::format("{} needs data.eval to be a fraction", key));

  Splits splits;
  if (settings.hasValue("data.eval") && !holdsOut)
    splits.eval = readNamedSet(settings, "data.eval", splits.notes);
  if (settings.hasValue("data.train"))
    splits.train = readNamedSet(settings, "data.train", splits.notes);
  else
    readRoot(settings, splits);
  if (auto limit = settings.findInteger("data.limit"))
    splits.train.pairs.resize(
        std::min<size_t>(splits.train.pairs.size(), *limit));
  if (holdsOut)
    findGroups(settings, splits.train);
  if (holdsOut && settings.getString("data.split") == "name")
    holdOutByName(settings, splits);
  else if (holdsOut)
    splits.fraction = settings.getNumber("data.eval");
  noteRepeats(splits);
  return splits;
}
