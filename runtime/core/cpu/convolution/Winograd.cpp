//===- Winograd.cpp - 3x3 convolutions in fewer products ------------------===//
//
// Winograd's algorithm transforms tiles of the images and the filter,
// multiplies them point by point, and transforms back. Tiles of side 2
// need 2.25 times fewer products than the plain algorithm, and round no worse.
// Those of side 4 need 4 times fewer and round about five times worse, so only
// gradients use them: there an error stays an error, where in an output it may
// flip a ReLU.
//
//===----------------------------------------------------------------------===//

#include "runtime/core/cpu/convolution/Winograd.h"

#include "runtime/core/cpu/Panels.h"
#include "runtime/core/cpu/convolution/WinogradKernels.h"
#include "runtime/core/device/Features.h"

#include <algorithm>
#include <cstring>

using namespace ftc;
using namespace ftc::winograd;
using enum ConvolutionShape::Part;
using Pair = ConvolutionShape::Pair;

static int64_t countTiles(int64_t length, int64_t side) {
  return (length + side - 1) / side;
}

namespace {
/// Transformed values: [point of a tile, block of channels, index, line].
struct Planes {
  int64_t side, blocks, indices;
  float *values = nullptr;

  int64_t countPoints() const { return (side + 2) * (side + 2); }
  /// The spare line spreads the points of a tile over the cache's sets.
  int64_t getStride() const { return (blocks * indices + 1) * lineChannels; }
  int64_t countFloats() const { return countPoints() * getStride(); }
  float *at(int64_t point, int64_t block, int64_t index = 0) const {
    return values + point * getStride() +
           (block * indices + index) * lineChannels;
  }
  LineGrid getGrid(int64_t block, int64_t index) const {
    return {at(0, block, index), (side + 2) * getStride(), getStride()};
  }
};

/// Images, seen as squares of `extent` pixels that start `side` pixels apart.
struct Tiles {
  float *values;
  Pair size;
  int64_t channels;
  Pair counts, padding;
  int64_t side, extent;

  int64_t countBlocks() const { return channels / lineChannels; }
  /// Transforms each block of a tile to `index` of the planes, or back.
  void read(int64_t tile, Transform transform, const Planes &to,
            int64_t index) const;
  void write(int64_t tile, Transform transform, const Planes &from,
             int64_t index, bool add) const;

private:
  template <typename Visit>
  void forBlocks(int64_t tile, bool writes, Visit visit) const;
};

/// One call, with a choice of the tiles' side.
class TiledConvolution {
public:
  TiledConvolution(const Convolution &call, const KernelSet &kernels,
                   int64_t side, const Threads &threads, Workspace &workspace)
      : call(call), shape(call.shape), kernels(kernels),
        transforms(side == 2 ? kernels.sideTwo : kernels.sideFour), side(side),
        threads(threads), workspace(workspace) {}

  void computeImages();
  void computeFilter();

private:
  /// The tiles that are multiplied with the filter, and those that result.
  std::pair<Tiles, Tiles> cutImages() const;
  LineGrid getTaps(int64_t block, int64_t output) const {
    int64_t inputs = shape.inputChannels;
    return {call.get(Filter) + output * 9 * inputs + block * lineChannels,
            3 * inputs, inputs};
  }
  void transformFilter(const Planes &filter, int64_t block) const;

  const Convolution &call;
  const ConvolutionShape &shape;
  const KernelSet &kernels;
  const Transforms &transforms;
  int64_t side;
  const Threads &threads;
  Workspace &workspace;
};
} // namespace

/// Calls `visit(block, grid)`. A tile that reaches past an edge of its image is
/// visited in a copy, among zeros.
template <typename Visit>
void Tiles::forBlocks(int64_t tile, bool writes, Visit visit) const {
  int64_t example = tile / (counts[0] * counts[1]);
  int64_t top = tile / counts[1] % counts[0] * side - padding[0];
  int64_t left = tile % counts[1] * side - padding[1];
  auto locate = [&](int64_t y, int64_t x, int64_t block) {
    return values + ((example * size[0] + y) * size[1] + x) * channels +
           block * lineChannels;
  };
  if (top >= 0 && left >= 0 && top + extent <= size[0] &&
      left + extent <= size[1]) {
    for (int64_t block = 0; block < countBlocks(); ++block)
      visit(block,
            LineGrid{locate(top, left, block), size[1] * channels, channels});
    return;
  }

  constexpr int64_t largest = 6;
  alignas(64) float copy[largest][largest][lineChannels] = {};
  auto transfer = [&](int64_t block, bool toImage) {
    for (int64_t y = std::max<int64_t>(top, 0);
         y < std::min(top + extent, size[0]); ++y)
      for (int64_t x = std::max<int64_t>(left, 0);
           x < std::min(left + extent, size[1]); ++x) {
        float *here = copy[y - top][x - left], *there = locate(y, x, block);
        std::memcpy(toImage ? there : here, toImage ? here : there,
                    sizeof copy[0][0]);
      }
  };
  for (int64_t block = 0; block < countBlocks(); ++block) {
    transfer(block, /*toImage=*/false);
    visit(block, LineGrid{copy[0][0], largest * lineChannels, lineChannels});
    if (writes)
      transfer(block, /*toImage=*/true);
  }
}

void Tiles::read(int64_t tile, Transform transform, const Planes &to,
                 int64_t index) const {
  forBlocks(tile, /*writes=*/false, [&](int64_t block, const LineGrid &grid) {
    transform(grid, to.getGrid(block, index), /*add=*/false);
  });
}

void Tiles::write(int64_t tile, Transform transform, const Planes &from,
                  int64_t index, bool add) const {
  forBlocks(tile, /*writes=*/true, [&](int64_t block, const LineGrid &grid) {
    transform(from.getGrid(block, index), grid, add);
  });
}

std::pair<Tiles, Tiles> TiledConvolution::cutImages() const {
  Tiles source{call.get(Input), shape.inputSize, shape.inputChannels};
  Tiles target{call.get(Output), shape.outputSize, shape.outputChannels};
  Pair padding = shape.padding;
  // An input's gradient is a convolution too, with the filter turned around.
  if (shape.computes == Input) {
    std::swap(source, target);
    padding = {2 - padding[0], 2 - padding[1]};
  }
  source.counts = target.counts = {countTiles(target.size[0], side),
                                   countTiles(target.size[1], side)};
  source.side = target.side = target.extent = side;
  source.extent = side + 2;
  source.padding = padding;
  return {source, target};
}

/// Fills one block of the result's channels, for each channel of the source.
void TiledConvolution::transformFilter(const Planes &filter,
                                       int64_t block) const {
  if (shape.computes == Input) {
    for (int64_t output = 0; output < filter.indices; ++output) {
      auto [first, down, across] = getTaps(block, output);
      transforms.fromFilter({first + 2 * (down + across), -down, -across},
                            filter.getGrid(block, output), /*add=*/false);
    }
    return;
  }
  int64_t inputs = shape.inputChannels;
  alignas(64) float taps[9][lineChannels][lineChannels];
  constexpr int64_t tapStride = lineChannels * lineChannels;
  for (int64_t first = 0; first < inputs; first += lineChannels) {
    const float *from = getTaps(0, block * lineChannels).origin + first;
    for (int64_t tap = 0; tap < 9; ++tap)
      transposePanel(from + tap * inputs, 9 * inputs, lineChannels,
                     lineChannels, taps[tap][0], lineChannels);
    for (int64_t i = 0; i < lineChannels; ++i)
      transforms.fromFilter({taps[0][i], 3 * tapStride, tapStride},
                            filter.getGrid(block, first + i), /*add=*/false);
  }
}

// A work item takes a few tiles all the way, so that they stay in its cache.
void TiledConvolution::computeImages() {
  constexpr int64_t mostTiles = 24;
  auto [source, target] = cutImages();
  int64_t tiles = call.examples * target.counts[0] * target.counts[1];
  int64_t rounds = countTiles(tiles, mostTiles * threads.size());
  int64_t share = countTiles(countTiles(tiles, rounds * threads.size()), 6) * 6;

  Planes filter{side, target.countBlocks(), source.channels};
  Planes factors{side, source.countBlocks(), share};
  Planes products{side, target.countBlocks(), share};
  int64_t perThread = factors.countFloats() + products.countFloats();
  filter.values =
      workspace.reserve(filter.countFloats() + threads.size() * perThread);
  threads.forEach(filter.blocks,
                  [&](int64_t block, int) { transformFilter(filter, block); });

  threads.forEach(countTiles(tiles, share), [&](int64_t item, int thread) {
    Planes a = factors, c = products;
    a.values = filter.values + filter.countFloats() + thread * perThread;
    c.values = a.values + a.countFloats();
    int64_t first = item * share, count = std::min(share, tiles - first);
    for (int64_t i = 0; i < count; ++i)
      source.read(first + i, transforms.fromInput, a, i);
    for (int64_t point = 0; point < a.countPoints(); ++point)
      for (int64_t block = 0; block < c.blocks; ++block)
        kernels.multiply(a.at(point, 0), filter.at(point, block),
                         c.at(point, block), count, a.blocks,
                         share * lineChannels);
    for (int64_t i = 0; i < count; ++i)
      target.write(first + i, transforms.toOutput, c, i, shape.accumulate);
  });
}

// The threads transform a chunk of tiles together, and then each adds to its
// own points of the one sum.
void TiledConvolution::computeFilter() {
  constexpr int64_t chunk = 128, share = 8;
  auto [input, output] = cutImages();
  int64_t tiles = call.examples * output.counts[0] * output.counts[1];
  Planes sums{side, input.countBlocks(), output.channels};
  Planes a{side, output.countBlocks(), chunk};
  Planes b{side, input.countBlocks(), chunk};
  sums.values =
      workspace.reserve(sums.countFloats() + a.countFloats() + b.countFloats());
  a.values = sums.values + sums.countFloats();
  b.values = a.values + a.countFloats();

  for (int64_t first = 0; first < tiles; first += chunk) {
    int64_t count = std::min(chunk, tiles - first);
    threads.forEach(countTiles(count, share), [&](int64_t item, int) {
      for (int64_t i = item * share; i < std::min((item + 1) * share, count);
           ++i) {
        output.read(first + i, transforms.fromOutput, a, i);
        input.read(first + i, transforms.fromInput, b, i);
      }
    });
    threads.forEach(sums.countPoints(), [&](int64_t point, int) {
      for (int64_t column = 0; column < b.blocks; ++column)
        for (int64_t row = 0; row < a.blocks; ++row)
          kernels.sumOverTiles(a.at(point, row), b.at(point, column),
                               sums.at(point, column, row * lineChannels),
                               count, /*add=*/first > 0);
    });
  }
  threads.forEach(sums.blocks, [&](int64_t block, int) {
    for (int64_t channel = 0; channel < output.channels; ++channel)
      transforms.toFilter(sums.getGrid(block, channel), getTaps(block, channel),
                          shape.accumulate);
  });
}

/// Null on a CPU that has neither set of instructions.
static const KernelSet *findKernels() {
  if (!findMissingFeatures({"avx2", "fma"}).empty())
    return nullptr;
  return findMissingFeatures({"avx512f"}).empty() ? &avx512Kernels
                                                  : &avx2Kernels;
}

/// 2 or 4, or 0 if the shape doesn't suit.
static int64_t chooseSide(const ConvolutionShape &shape) {
  if (shape.kernel != Pair{3, 3} || shape.stride != Pair{1, 1} ||
      shape.dilation != Pair{1, 1} || shape.groups != 1 ||
      std::ranges::max(shape.padding) > 2 ||
      shape.inputChannels % lineChannels || shape.outputChannels % lineChannels)
    return 0;
  // A larger transformed filter would come from memory for each work item.
  constexpr int64_t mostFilterFloats = 5 << 20;
  auto fits = [&](int64_t side) {
    return (side + 2) * (side + 2) * shape.inputChannels *
               shape.outputChannels <=
           mostFilterFloats;
  };
  auto countProducts = [&](int64_t side) {
    return (side + 2) * (side + 2) * countTiles(shape.outputSize[0], side) *
           countTiles(shape.outputSize[1], side);
  };
  if (shape.computes != Output && fits(4) &&
      countProducts(4) < countProducts(2))
    return 4;
  return fits(2) ? 2 : 0;
}

bool ftc::convolveByWinograd(const Convolution &call, const Threads &threads,
                             Workspace &workspace) {
  static const KernelSet *kernels = findKernels();
  int64_t side = chooseSide(call.shape);
  if (!kernels || side == 0)
    return false;
  TiledConvolution tiled(call, *kernels, side, threads, workspace);
  if (call.shape.computes == Filter)
    tiled.computeFilter();
  else
    tiled.computeImages();
  return true;
}
