//===- ImageData.cpp - Checked pairs, and the samples they give -----------===//

#include "runtime/tasks/images/ImageData.h"

#include "runtime/tasks/images/Split.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/Machine.h"
#include "support/ProgressBar.h"
#include "support/Workers.h"

#include <cmath>
#include <numeric>

using namespace ftc;

size_t ImageData::countWorkers(const Settings &settings) {
  constexpr int64_t usualMost = 8, most = 256;
  return std::min(most, settings.findInteger("data.workers")
                            .value_or(std::min<int64_t>(getDefaultThreadCount(),
                                                        usualMost)));
}

ImageData::ImageData(const Settings &settings, const ImageFormat &format,
                     std::optional<uint64_t> plannedBytes)
    : format(format), labels(settings, format.countClasses()),
      settings(settings), augmentation(Augmentation::parse(settings)),
      skipsBadPairs(settings.getString("data.on_error") == "skip"),
      readsMasksPlainly(settings.getString("data.mask_reading") == "plain"),
      hasBlackCorners(settings.getString("data.corners") == "black"),
      maskOrientation(settings.getString("data.mask_orientation")),
      cache(settings), memory(settings, plannedBytes) {
  Splits splits = findPairs(settings);
  for (const std::string &note : splits.notes)
    say("note: {}", note);
  train.isAugmented = true;
  scan(splits.train, SIZE_MAX, train);
  if (splits.eval)
    scan(*splits.eval, settings.findInteger("eval.limit").value_or(INT64_MAX),
         eval.emplace(Set()));
  else if (!splits.fraction && settings.hasValue("eval.limit"))
    say("note: eval.limit has no effect, since there is no data.eval");
  rereadBlankMasks();
  checkOrientations();
  checkLabels();
  if (splits.fraction)
    holdOut(*splits.fraction);
  if (eval)
    separateSets();
  for (const Set *set : listSets())
    checkClasses(*set);
}

/// A tool that ignores an image's orientation leaves its mask on its side.
static bool needsTurning(const PairFacts &image, Turn turn,
                         const Raster &mask) {
  return turn.transposes && !mask.turn.transposes &&
         image.height != image.width && image.height == mask.pixels.width &&
         image.width == mask.pixels.height;
}

/// Whether sizes can't tell if such a tool drew the mask.
static bool fitsEitherWay(const PairFacts &image, Turn turn,
                          const Raster &mask) {
  return !turn.isUpright() && mask.turn.isUpright() &&
         (!turn.transposes || image.height == image.width);
}

static Grid<uint16_t> shrinkImage(Grid<uint16_t> image, int height, int width) {
  if (height == image.height && width == image.width)
    return image;
  Grid<uint16_t> result(height, width, image.channels);
  std::ranges::transform(
      resizeBilinear(image, height, width).values, result.values.begin(),
      [](float value) { return std::min(std::lrintf(value), 65535L); });
  return result;
}

AlphaUse ImageData::prepareMask(const Item &item, Raster &mask) const {
  if (!readsMasksPlainly)
    return extractMask(mask, item.prefersAlpha);
  mask.isInverted = false;
  return {};
}

std::pair<int, int> ImageData::getKeptSize(const Set &set,
                                           const PairFacts &facts) const {
  // Even the smallest crop should get all the detail that the model can see.
  double least = set.isAugmented ? augmentation.crop : 1;
  return {std::min(facts.height, int(std::ceil(format.height / least))),
          std::min(facts.width, int(std::ceil(format.width / least)))};
}

static void requireUnchanged(const ImageData::Item &item) {
  if (hashFile(item.pair.image) != item.imageHash ||
      hashFile(item.pair.mask) != item.maskHash)
    refuse("{} or its mask has changed since the run began", item.pair.image);
}

DecodedPair ImageData::decode(const Set &set, const Item &item,
                              PairFacts &facts) const {
  const Pair &pair = item.pair;
  DecodedPair decoded;
  Turn turn;
  Grid<float> thumbnail;
  // One file after the other, so that only one is ever at its full size.
  memory.read(pair.image, format.channels, [&](Raster raster) {
    turn = raster.turn;
    Grid<uint16_t> image =
        selectChannels(std::move(raster), format.channels, pair.image);
    facts.height = image.height;
    facts.width = image.width;
    facts.pixelHash =
        hashBytes({reinterpret_cast<const char *>(image.values.data()),
                   std::span(image.values).size_bytes()});
    if (!turn.isUpright())
      thumbnail = MaskFit::makeThumbnail(image);
    auto [height, width] = getKeptSize(set, facts);
    decoded.image = shrinkImage(std::move(image), height, width);
  });
  memory.read(pair.mask, 1, [&](Raster mask) {
    facts.alpha = prepareMask(item, mask);
    bool isInDoubt = fitsEitherWay(facts, turn, mask);
    if (isInDoubt ? maskOrientation == "stored"
                  : needsTurning(facts, turn, mask))
      facts.maskTurn = turn;
    facts.maskTurn.apply(mask.pixels);
    if (mask.pixels.height != facts.height || mask.pixels.width != facts.width)
      refuse("{}: the mask is {} x {} (height x width), but its image {} is "
             "{} x {}",
             pair.mask, mask.pixels.height, mask.pixels.width, pair.image,
             facts.height, facts.width);
    Grid<MaskValue> values;
    std::tie(values, facts.census) = labels.read(mask, pair.mask);
    if (isInDoubt && maskOrientation == "auto")
      facts.fit = MaskFit::measure(thumbnail, values, turn);
    decoded.mask =
        resizeNearest(values, decoded.image.height, decoded.image.width);
  });
  requireUnchanged(item);
  return decoded;
}

DecodedPair ImageData::load(const Set &set, const Item &item) const {
  if (item.isCached)
    return cache.load(*item.room);
  PairFacts again;
  DecodedPair decoded = decode(set, item, again);
  if (item.room && cache.store(*item.room, decoded))
    item.isCached = true;
  return decoded;
}

void ImageData::reserveRoom(const Set &set, Item &item) {
  auto [height, width] = getKeptSize(set, item);
  if (item.room && item.room->height == height && item.room->width == width)
    return;
  // What a crop needed has room for less.
  item.room = item.room ? ImageCache::Entry{item.room->offset, height, width,
                                            format.channels}
                        : cache.reserve(height, width, format.channels);
  item.isCached = false;
}

PairChecks ImageData::openChecks(const Set &set) const {
  return {settings, set.source, format.channels, format.countClasses()};
}

void ImageData::check(const Set &set, Item &item, PairChecks &checks) {
  item.imageHash = hashFile(item.pair.image);
  item.maskHash = hashFile(item.pair.mask);
  std::string key =
      fmt::format("{} {} {}", item.imageHash, item.maskHash, item.prefersAlpha);
  PairFacts &facts = item;
  std::optional<DecodedPair> decoded;
  if (std::optional<PairFacts> known = checks.find(key, item.pair.mask)) {
    facts = std::move(*known);
  } else {
    decoded = decode(set, item, facts);
    checks.add(key, facts);
  }
  reserveRoom(set, item);
  item.isCached = decoded && item.room && cache.store(*item.room, *decoded);
}

void ImageData::scan(const PairSet &pairs, size_t limit, Set &set) {
  set.source = pairs.source;
  size_t count = std::min(pairs.pairs.size(), limit);
  PairChecks checks = openChecks(set);
  Workers workers(countWorkers(settings));
  std::vector<std::future<void>> jobs;
  for (const Pair &pair : std::span(pairs.pairs).first(count)) {
    Item *item = set.items.emplace_back(std::make_unique<Item>(pair)).get();
    jobs.push_back(workers.submit([this, &set, item, &checks] {
      try {
        if (item->pair.problem.empty())
          check(set, *item, checks);
      } catch (const InputError &error) {
        item->pair.problem = error.what();
      }
    }));
  }
  Hasher hasher;
  auto addHashes = [&](const std::string &image, const std::string &mask) {
    hasher.update(image + mask);
    set.imageHashes.insert(image);
  };
  ProgressBar bar("checking images", 0, int64_t(count));
  for (size_t index = 0; index < count; ++index) {
    jobs[index].get();
    if (const Item &item = *set.items[index]; item.pair.problem.empty()) {
      addHashes(item.imageHash, item.maskHash);
      set.imageHashes.insert(item.pixelHash);
    }
    bar.update(int64_t(index + 1), "");
  }
  for (const Pair &pair : std::span(pairs.pairs).subspan(count))
    if (pair.problem.empty())
      addHashes(hashFile(pair.image), hashFile(pair.mask));
  set.hash = hasher.hex();
  checks.save();
  dropBadPairs(set);
}

void ImageData::dropBadPairs(Set &set) const {
  constexpr size_t mostShown = 5;
  std::string shown;
  size_t bad = 0;
  std::erase_if(set.items, [&](const std::unique_ptr<Item> &item) {
    const std::string &problem = item->pair.problem;
    if (!problem.empty() && ++bad <= mostShown)
      shown += (bad == 1 ? "" : "\n") + problem;
    return !problem.empty();
  });
  if (bad > mostShown)
    shown += fmt::format("\nand {} more", bad - mostShown);
  if (set.items.empty() && bad == 0)
    refuse("{} has no images for this set", set.source.string());
  if (set.items.empty())
    refuse("{}\nNo pair of {} can be used.", shown, set.source.string());
  if (bad > 0 && !skipsBadPairs)
    refuse("{}\nTo pass over bad pairs, set data.on_error = skip.", shown);
  if (bad > 0)
    say("warning: skipped {}:\n{}", formatCount(bad, "pair"), shown);
  set.skipped += bad;
}

static Census takeCensus(const ImageData::Set &set) {
  Census all;
  for (const auto &item : set.items)
    all.add(item->census);
  return all;
}

std::vector<ImageData::Set *> ImageData::listSets() {
  return eval ? std::vector{&train, &*eval} : std::vector{&train};
}

std::vector<ImageData::Item *> ImageData::listItems() {
  std::vector<Item *> items;
  for (const Set *set : listSets())
    for (const auto &item : set->items)
      items.push_back(item.get());
  return items;
}

/// Among masks that are drawn in alpha, a transparent one is empty, and one
/// that is covered in their ink is all object.
void ImageData::rereadBlankMasks() {
  std::set<uint64_t> inks;
  for (const Item *item : listItems())
    if (item->alpha.kind == AlphaUse::Drawn)
      inks.insert(item->alpha.ink);
  if (inks.empty())
    return;
  for (Set *set : listSets()) {
    PairChecks checks = openChecks(*set);
    for (const auto &item : set->items) {
      auto [kind, ink] = item->alpha;
      item->prefersAlpha = kind == AlphaUse::Transparent ||
                           (kind == AlphaUse::Opaque && inks.contains(ink));
      if (item->prefersAlpha)
        check(*set, *item, checks);
    }
    checks.save();
  }
}

/// One tool draws most of a set, so the masks are weighed together. One alone
/// must be far clearer, since among thousands some fit by chance.
void ImageData::checkOrientations() {
  constexpr double clearForSet = 1.5, clearForOne = 4;
  auto getGain = [](const MaskFit &fit) {
    return fit.stored / std::max(fit.shown, 1.0);
  };
  MaskFit sum;
  const Item *clearest = nullptr;
  for (const Item *item : listItems()) {
    if (!item->fit)
      continue;
    sum.shown += item->fit->shown;
    sum.stored += item->fit->stored;
    if (!clearest || getGain(*item->fit) > getGain(*clearest->fit))
      clearest = item;
  }
  if (clearest &&
      (getGain(sum) > clearForSet || getGain(*clearest->fit) > clearForOne))
    refuse("{} has an EXIF orientation, and the outlines in {} follow the "
           "image as it is stored, not as it is shown. Set "
           "data.mask_orientation = stored to turn such masks with their "
           "images, or shown to use them as they are.",
           clearest->pair.image, clearest->pair.mask);
}

void ImageData::checkLabels() {
  Census all;
  std::vector<const Census *> each;
  for (const Item *item : listItems())
    all.add(*each.emplace_back(&item->census));
  for (const Item *item : listItems())
    if (item->alpha.kind == AlphaUse::Contrary &&
        !settings.hasValue("data.labels"))
      refuse(
          "{0} is black where it shows and {1} where it is transparent, so "
          "either may be the object. Put one of these in the data section:\n  "
          "labels = {{ background = {1}, object = 0 }}  # what shows\n  labels "
          "= {{ background = 0, object = {1} }}  # what is transparent",
          item->pair.mask,
          formatMaskValue(item->census.entries.rbegin()->first));
  if (!readsMasksPlainly)
    labels.requireOneReading(each);
  labels.settle(all);
  if (Census unknown = labels.findUnknown(all);
      !unknown.entries.empty() && !skipsBadPairs)
    refuse("{}", labels.explainUnknown(unknown));

  for (Set *set : listSets()) {
    for (const auto &item : set->items)
      if (Census unknown = labels.findUnknown(item->census);
          !unknown.entries.empty())
        item->pair.problem = fmt::format(
            "{}: data.labels doesn't name its value {}", item->pair.mask,
            formatMaskValue(unknown.entries.begin()->first));
    dropBadPairs(*set);
  }
}

void ImageData::holdOut(double fraction) {
  bool groupsByName = settings.hasValue("data.group_by") ||
                      std::ranges::all_of(train.items, [&](const auto &item) {
                        return item->pixelHash == train.items[0]->pixelHash;
                      });
  auto seed = uint64_t(settings.getInteger("data.split_seed"));
  std::vector<SplitMember> members;
  // One picture that was saved in two ways stays on one side.
  std::map<std::string, std::string> firstCopies;
  for (const auto &item : train.items) {
    members.push_back(
        {groupsByName
             ? item->pair.group
             : mix({seed, hashToInteger(
                              firstCopies
                                  .try_emplace(item->pixelHash, item->imageHash)
                                  .first->second)})});
    for (const auto &[value, found] : item->census.entries)
      if (int32_t label = labels.getClass(value); label != Sample::ignored)
        members.back().classes.insert(label);
  }
  std::vector<bool> heldOut = chooseHeldOutWithClasses(members, fraction);
  if (!std::ranges::count(heldOut, true))
    refuseSingleGroup(settings, train.source, members.size());

  eval = Set{.source = train.source};
  auto all = std::exchange(train.items, {});
  Hasher trained, evaluated;
  for (size_t index = 0; index < all.size(); ++index) {
    Item &item = *all[index];
    (heldOut[index] ? evaluated : trained)
        .update(item.imageHash + item.maskHash);
    if (heldOut[index]) {
      eval->imageHashes.insert(item.imageHash);
      reserveRoom(*eval, item);
    }
    (heldOut[index] ? *eval : train).items.push_back(std::move(all[index]));
  }
  train.hash = trained.hex();
  eval->hash = evaluated.hex();
  eval->items.resize(
      std::min<size_t>(eval->items.size(),
                       settings.findInteger("eval.limit").value_or(INT64_MAX)));
}

void ImageData::separateSets() {
  auto dropShared = [&](Set &set, const Set &other) {
    auto isShared = [&](const std::unique_ptr<Item> &item) {
      return other.imageHashes.contains(item->imageHash) ||
             other.imageHashes.contains(item->pixelHash);
    };
    set.shared = std::ranges::count_if(set.items, isShared);
    if (set.shared == set.items.size() ||
        settings.getString("data.split") == "name")
      return false;
    set.leaked = std::erase_if(set.items, isShared);
    set.shared = 0;
    return true;
  };
  // Whoever evaluates on nothing but the training set means to.
  if (!dropShared(train, *eval) && train.shared == train.items.size() &&
      dropShared(*eval, train))
    train.shared = 0;
}

void ImageData::checkClasses(const Set &set) const {
  std::vector<uint64_t> pixels = countClasses(takeCensus(set));
  if (std::ranges::max(pixels) == 0)
    refuse("every pixel of the masks of {} is ignored; check data.labels",
           set.source.string());
  for (size_t index = 0; index < pixels.size(); ++index)
    if (pixels[index] == 0)
      say("warning: no {} mask has the class '{}', so {}",
          &set == &train ? "training" : "evaluation",
          labels.classes[index].name,
          &set == &train ? "it can't be learnt" : "its scores are undefined");
}

void ImageData::checkSomethingToLearn() const {
  std::vector<uint64_t> pixels = countClasses(takeCensus(train));
  // A trial on a few pairs may well miss every object.
  if (std::ranges::count(pixels, 0) + 1 == std::ssize(pixels) &&
      !settings.hasValue("data.limit"))
    refuse(
        "{}: there is nothing to learn, as every pixel of the training masks "
        "is '{}'; check the masks and data.labels",
        train.source.string(),
        labels.classes[std::ranges::max_element(pixels) - pixels.begin()].name);
}

std::vector<uint64_t> ImageData::countClasses(const Census &census) const {
  std::vector<uint64_t> pixels(labels.classes.size());
  for (const auto &[value, found] : census.entries)
    if (int32_t index = labels.getClass(value); index != Sample::ignored)
      pixels[index] += found.pixels;
  return pixels;
}

void ImageData::readTruth(
    const Item &item,
    const std::function<void(const Grid<int32_t> &)> &use) const {
  memory.read(item.pair.mask, 1, [&](Raster mask) {
    requireUnchanged(item);
    prepareMask(item, mask);
    item.maskTurn.apply(mask.pixels);
    Grid<int32_t> truth =
        labels.read(std::exchange(mask, {}), item.pair.mask).first;
    labels.toClasses(truth);
    use(truth);
  });
}

Sample ImageData::makeSample(const Set &set, size_t index,
                             uint64_t seed) const {
  DecodedPair decoded = load(set, *set.items[index]);
  Window window = set.isAugmented ? augmentation.chooseCrop(seed) : Window();
  Sample sample{
      format.fit(decoded.image, window),
      resizeNearest(decoded.mask, format.height, format.width, window)};
  labels.toClasses(sample.labels);
  if (set.isAugmented)
    augmentation.changeIntensity(sample.image, seed);
  // Corners that come in after this enter no statistic of the image, and are no
  // outliers to a BatchNorm.
  if (!hasBlackCorners)
    format.normalization.apply(sample.image);
  if (set.isAugmented)
    augmentation.turn(sample, seed);
  if (hasBlackCorners)
    format.normalization.apply(sample.image);
  return sample;
}

std::string ImageData::describe(const Set &set) const {
  size_t resized = 0, cached = 0, turned = 0, inAlpha = 0;
  for (const auto &item : set.items) {
    resized += item->height != format.height || item->width != format.width;
    cached += item->room.has_value();
    turned += !item->maskTurn.isUpright();
    inAlpha += item->alpha.kind == AlphaUse::Drawn || item->prefersAlpha;
  }
  std::string text = fmt::format(
      "{} from {}, at {} x {}", formatCount(set.items.size(), "image"),
      set.source.string(), format.height, format.width);
  for (auto [count, what] :
       {std::pair(resized, "resized"),
        std::pair(turned,
                  "with the mask turned by the image's EXIF orientation"),
        std::pair(inAlpha, "with the mask in the alpha channel"),
        std::pair(set.items.size() - cached, "beyond data.cache"),
        std::pair(set.leaked, &set == &train ? "left out as also evaluated"
                                             : "left out as also trained"),
        std::pair(set.shared,
                  &set == &train ? "also evaluated" : "also trained"),
        std::pair(set.skipped, "skipped as bad")})
    if (count > 0)
      text += fmt::format("; {} {}", count, what);
  return text;
}

std::string ImageData::describeClasses() const {
  std::vector<uint64_t> pixels = countClasses(takeCensus(train));
  double all = 0;
  for (const auto &item : train.items)
    all += double(item->height) * item->width;
  std::string text;
  for (size_t index = 0; index < pixels.size(); ++index)
    text += fmt::format("{}{} {} ({}) {:.1f}%", index ? ", " : "", index,
                        labels.classes[index].name,
                        formatMaskValue(labels.classes[index].values.front()),
                        100 * double(pixels[index]) / all);
  if (double rest = all - std::accumulate(pixels.begin(), pixels.end(), 0.0);
      rest > 0)
    text += fmt::format("; ignored {:.1f}%", 100 * rest / all);
  return text;
}
