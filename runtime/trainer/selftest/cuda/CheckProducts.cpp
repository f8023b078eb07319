//===- CheckProducts.cpp - cuBLASLt, its fallbacks and the host -----------===//

#include "runtime/core/cuda/CudaDevice.h"
#include "runtime/trainer/selftest/Noise.h"
#include "runtime/trainer/selftest/cuda/Checks.h"
#include "support/Hash.h"

#include <set>

using namespace ftc;
using namespace ftc::cuda;

/// Small enough that no sum over a vocabulary overflows f16.
constexpr float factorSpread = 0.25F;

namespace {
/// One product at one bucket. An element's value follows from its address, so
/// the host needn't read the factors back, and they may overlap.
class ProductTrial {
public:
  ProductTrial(CudaDevice &device, const ProductLaunch &launch,
               const Counts &counts)
      : device(device), launch(launch), bucket(device.beginMicroBatch(counts)),
        p(launch, bucket.padded) {}

  /// Runs the fallback. The product must not be empty.
  Finding tryFallback();
  void check(Scorecard &card);

private:
  void fill(size_t offset, DType type, int64_t height, int64_t width,
            int64_t stride) const;
  /// Empty if the library declines.
  std::vector<float> compute(bool withLibrary) const;
  double computeOnHost(int64_t row, int64_t column) const;

  CudaDevice &device;
  const ProductLaunch &launch;
  Bucket bucket;
  ProductProblem p;
  /// The rows of C that are compared.
  std::set<int64_t> rows;
  /// The fallback's values in those.
  std::vector<float> fallback;
};
} // namespace

static float getElement(size_t offset, DType type, int64_t index) {
  return roundTo(type,
                 factorSpread * getNoise(offset / getByteWidth(type) + index));
}

void ProductTrial::fill(size_t offset, DType type, int64_t height,
                        int64_t width, int64_t stride) const {
  fillWithNoise(device, viewArena(offset, type, (height - 1) * stride + width),
                offset / getByteWidth(type), factorSpread);
}

std::vector<float> ProductTrial::compute(bool withLibrary) const {
  // C first, since a factor may lie between its rows.
  fill(launch.c, p.output, p.m, p.n, p.ldc);
  fill(launch.a, p.input, p.transposeA ? p.k : p.m, p.transposeA ? p.m : p.k,
       p.lda);
  fill(launch.b, p.input, p.transposeB ? p.n : p.k, p.transposeB ? p.k : p.n,
       p.ldb);
  if (!withLibrary)
    device.getLauncher().enqueueGenerated(launch, bucket);
  else if (!device.getLauncher().enqueueLibrary(launch, bucket))
    return {};
  std::vector<float> values;
  for (int64_t row : rows)
    appendValues(device, viewArena(launch.c, p.output, p.m * p.ldc),
                 row * p.ldc, p.n, values);
  return values;
}

double ProductTrial::computeOnHost(int64_t row, int64_t column) const {
  double sum = launch.accumulate
                   ? getElement(launch.c, p.output, row * p.ldc + column)
                   : 0;
  for (int64_t i = 0; i < p.k; ++i)
    sum +=
        double(getElement(launch.a, p.input,
                          p.transposeA ? i * p.lda + row : row * p.lda + i)) *
        getElement(launch.b, p.input,
                   p.transposeB ? column * p.ldb + i : i * p.ldb + column);
  return sum;
}

/// The limit in f32 is below the error of TF32. Tensor cores truncate their
/// sums, which shows at a large k even with an f32 result.
static double getProductLimit(const ProductProblem &p) {
  return p.input == DType::F32 ? 5e-5 : p.output == DType::BF16 ? 8e-3 : 2e-3;
}

Finding ProductTrial::tryFallback() {
  constexpr int64_t samples = 49;
  for (int64_t i = 0; i < samples; ++i)
    rows.insert(i * (p.m - 1) / (samples - 1));
  fallback = compute(/*withLibrary=*/false);
  std::vector<float> sample, host;
  for (size_t i = 0; i < samples; ++i) {
    size_t place = i % rows.size();
    int64_t row = *std::next(rows.begin(), int64_t(place));
    int64_t column = i == 0 ? p.n - 1 : int64_t(mix({i}) % p.n);
    sample.push_back(fallback[place * p.n + column]);
    host.push_back(float(computeOnHost(row, column)));
  }
  return {launch.fallback,
          std::format("product {}{}{} {} x {} x {}, {} to {}",
                      p.transposeA ? 'T' : 'N', p.transposeB ? 'T' : 'N',
                      launch.accumulate ? "+" : "", p.m, p.n, p.k,
                      getName(p.input), getName(p.output)),
          measureError(sample, host), getProductLimit(p)};
}

void ProductTrial::check(Scorecard &card) {
  if (p.isEmpty())
    return;
  Finding finding = tryFallback();
  std::string name = finding.what + ": ";
  card.expectWithin(name + "fallback against host", finding.error,
                    finding.limit);
  if (std::vector<float> library = compute(/*withLibrary=*/true);
      !library.empty())
    card.expectWithin(name + "cuBLASLt against fallback",
                      measureError(library, fallback), getProductLimit(p));
  else
    card.skip(name + "cuBLASLt is not used");
}

void cuda::checkProducts(SyntheticStep &step, Scorecard &card) {
  auto &device = static_cast<CudaDevice &>(step.device.unwrap());
  const Plan &plan = device.plan;
  std::set<std::pair<ProductProblem, bool>> seen;
  for (int64_t tokens : {plan.bounds.tokens, step.getRaggedSize()}) {
    Counts counts = step.loadMicroBatch(tokens),
           padded = padCounts(counts, plan.bounds);
    for (const auto &[name, launches] : plan.functions)
      for (const Launch &launch : launches)
        if (const auto *product = std::get_if<ProductLaunch>(&launch);
            product &&
            seen.emplace(ProductProblem(*product, padded), product->accumulate)
                .second)
          ProductTrial(device, *product, counts).check(card);
  }
}

void cuda::vetProducts(CudaDevice &device, std::vector<Finding> &findings) {
  // A fallback's tiles have 64 rows and columns, so this takes a whole one and
  // a ragged one.
  constexpr int64_t side = 70;
  const Plan &plan = device.plan;
  std::set<std::tuple<size_t, bool, int64_t, int64_t, int64_t>> seen;
  for (const auto &[name, launches] : plan.functions)
    for (const Launch &launch : launches) {
      const auto *product = std::get_if<ProductLaunch>(&launch);
      if (!product || ProductProblem(*product, plan.bounds).isEmpty())
        continue;
      ProductLaunch corner = *product;
      for (Extent *extent : {&corner.m, &corner.n, &corner.k})
        *extent = {.limit = std::min(extent->resolve(plan.bounds), side)};
      if (seen.emplace(corner.fallback, corner.accumulate, corner.m.limit,
                       corner.n.limit, corner.k.limit)
              .second)
        findings.push_back(ProductTrial(device, corner, {}).tryFallback());
    }
}
