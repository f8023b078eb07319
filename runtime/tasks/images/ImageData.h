//===- ImageData.h - Checked pairs, and the samples they give -------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGEDATA_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGEDATA_H

#include "runtime/tasks/images/Augmentation.h"
#include "runtime/tasks/images/DecodeMemory.h"
#include "runtime/tasks/images/ImageCache.h"
#include "runtime/tasks/images/ImageFormat.h"
#include "runtime/tasks/images/PairChecks.h"
#include "runtime/tasks/images/Pairs.h"

#include <set>

namespace ftc {

class ImageData {
public:
  struct Item : PairFacts {
    explicit Item(Pair pair) : pair(std::move(pair)) {}

    Pair pair;
    std::string imageHash, maskHash;
    /// Whether the other masks show that its alpha is the mask.
    bool prefersAlpha = false;
    /// Its place in the cache, which the first decoding fills.
    std::optional<ImageCache::Entry> room;
    mutable std::atomic<bool> isCached = false;
  };

  struct Set {
    std::filesystem::path source;
    /// Each census points to its item's own path, so items must not move.
    std::vector<std::unique_ptr<Item>> items;
    size_t skipped = 0;
    /// How many pairs left it, and how many stay, whose images the other set
    /// has.
    size_t leaked = 0, shared = 0;
    /// Of the image files of all its pairs, whatever `eval.limit` is, and of
    /// the pixels of those that were decoded.
    std::set<std::string> imageHashes;
    /// Of the files of all its pairs, whatever `eval.limit` is.
    std::string hash;
    bool isAugmented = false;
  };

  /// Checks every pair that the run will use, and decodes those that no earlier
  /// run has checked. `plannedBytes` is for `DecodeMemory`.
  ImageData(const Settings &settings, const ImageFormat &format,
            std::optional<uint64_t> plannedBytes);

  /// The same for the same arguments, on any thread, cached or not.
  Sample makeSample(const Set &set, size_t index, uint64_t seed) const;

  /// Calls `use` with the class of each pixel at the mask's own size. It has
  /// room for one more such grid.
  void readTruth(const Item &item,
                 const std::function<void(const Grid<int32_t> &)> &use) const;

  /// A line on a set, and one on the classes.
  std::string describe(const Set &set) const;
  std::string describeClasses() const;

  /// The pixels of each class, at the masks' own sizes.
  std::vector<uint64_t> countClasses(const Census &census) const;

  /// Refuses training masks that hold one class alone.
  void checkSomethingToLearn() const;

  /// How many threads decode, under `data.workers`.
  static size_t countWorkers(const Settings &settings);

  const ImageFormat format;
  Labels labels;
  /// Never empty.
  Set train;
  std::optional<Set> eval;

private:
  AlphaUse prepareMask(const Item &item, Raster &mask) const;
  /// The height and width that the pair's samples need, at most its own.
  std::pair<int, int> getKeptSize(const Set &set, const PairFacts &facts) const;
  DecodedPair decode(const Set &set, const Item &item, PairFacts &facts) const;
  DecodedPair load(const Set &set, const Item &item) const;
  void reserveRoom(const Set &set, Item &item);
  void scan(const PairSet &pairs, size_t limit, Set &set);
  void check(const Set &set, Item &item, PairChecks &checks);
  PairChecks openChecks(const Set &set) const;
  void dropBadPairs(Set &set) const;
  std::vector<Item *> listItems();
  void rereadBlankMasks();
  void checkOrientations();
  std::vector<Set *> listSets();
  void checkLabels();
  void holdOut(double fraction);
  void separateSets();
  void checkClasses(const Set &set) const;

  const Settings &settings;
  const Augmentation augmentation;
  const bool skipsBadPairs, readsMasksPlainly, hasBlackCorners;
  const std::string maskOrientation;
  ImageCache cache;
  mutable DecodeMemory memory;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGEDATA_H
