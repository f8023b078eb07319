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
  /// Empty if the library declines.
  std::vector<float> compute(bool withLibrary) const;

  /// A row of one part's C.
  struct Row {
    ProductLaunch part;
    int64_t index;
  };
  double computeOnHost(const Row &row, int64_t column) const;

  CudaDevice &device;
  const ProductLaunch &launch;
  Bucket bucket;
  ProductProblem p;
  /// Of the groups, if it has any.
  std::vector<int32_t> ends;
  /// Those that are compared.
  std::vector<Row> rows;
  /// The fallback's values in those.
  std::vector<float> fallback;
};
} // namespace

static float getElement(size_t offset, DType type, int64_t index) {
  return roundTo(type,
                 factorSpread * getNoise(offset / getByteWidth(type) + index));
}

std::vector<float> ProductTrial::compute(bool withLibrary) const {
  auto fill = [&](size_t offset, DType type, int64_t elements) {
    fillWithNoise(device, viewArena(offset, type, elements),
                  offset / getByteWidth(type), factorSpread);
  };
  auto [a, b, c] = launch.countSpans(bucket.padded);
  // C first, since a factor may lie between its rows.
  fill(launch.c, p.output, c);
  fill(launch.a, p.input, a);
  fill(launch.b, p.input, b);
  if (launch.groupEnds)
    device.upload(viewArena(*launch.groupEnds, DType::I32, p.batch), 0,
                  ends.size(), DType::I32, ends.data());
  if (!withLibrary)
    device.getLauncher().enqueueGenerated(launch, bucket);
  else if (!device.getLauncher().enqueueLibrary(launch, bucket))
    return {};
  std::vector<float> values;
  for (const auto &[part, row] : rows)
    appendValues(device, viewArena(part.c, p.output, p.m * p.ldc), row * p.ldc,
                 p.n, values);
  return values;
}

double ProductTrial::computeOnHost(const Row &at, int64_t column) const {
  const auto &[part, row] = at;
  double sum =
      part.accumulate ? getElement(part.c, p.output, row * p.ldc + column) : 0;
  for (int64_t i = 0; i < part.k.resolve(bucket.padded); ++i)
    sum +=
        double(getElement(part.a, p.input,
                          p.transposeA ? i * p.lda + row : row * p.lda + i)) *
        getElement(part.b, p.input,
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
  // The groups are about equal, and leave some rows to none.
  for (int64_t group = 1; p.hasGroups && group <= p.batch; ++group)
    ends.push_back(int32_t((p.transposeA ? p.k : p.m) * group / (p.batch + 1)));
  for (int64_t i = 0; i < samples; ++i) {
    auto spread = [&](int64_t count) {
      return i * (count - 1) / (samples - 1);
    };
    ProductLaunch part = launch.getPart(
        spread(launch.countParts(bucket.padded)), ends.data(), bucket.padded);
    if (int64_t height = part.m.resolve(bucket.padded))
      rows.push_back({part, spread(height)});
  }
  fallback = compute(/*withLibrary=*/false);
  std::vector<float> sample, host;
  for (size_t i = 0; i < rows.size(); ++i) {
    int64_t column = i == 0 ? p.n - 1 : int64_t(mix({i}) % p.n);
    sample.push_back(fallback[i * p.n + column]);
    host.push_back(float(computeOnHost(rows[i], column)));
  }
  return {launch.fallback,
          fmt::format("product {}{}{} {} x {} x {}{}, {} to {}",
                      p.transposeA ? 'T' : 'N', p.transposeB ? 'T' : 'N',
                      launch.accumulate ? "+" : "", p.m, p.n, p.k,
                      p.batch > 1
                          ? fmt::format(" in {} {}", p.batch,
                                        p.hasGroups ? "groups" : "entries")
                          : "",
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
  for (int64_t tokens :
       {plan.getBound(CountKind::Elements), step.getRaggedSize()}) {
    Counts counts = step.loadMicroBatch(tokens),
           padded = padCounts(counts, plan);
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
  constexpr int64_t side = 70, entries = 3;
  const Plan &plan = device.plan;
  std::set<std::tuple<size_t, bool, int64_t, int64_t, int64_t>> seen;
  for (const auto &[name, launches] : plan.functions)
    for (const Launch &launch : launches) {
      const auto *product = std::get_if<ProductLaunch>(&launch);
      if (!product || ProductProblem(*product, plan.getBounds()).isEmpty())
        continue;
      ProductLaunch corner = *product;
      for (Extent *extent : {&corner.m, &corner.n, &corner.k})
        *extent = {.limit = std::min(extent->resolve(plan.getBounds()), side)};
      corner.batch = {
          .limit = std::min(corner.batch.resolve(plan.getBounds()), entries)};
      if (seen.emplace(corner.fallback, corner.accumulate, corner.m.limit,
                       corner.n.limit, corner.k.limit)
              .second)
        findings.push_back(ProductTrial(device, corner, {}).tryFallback());
    }
}
