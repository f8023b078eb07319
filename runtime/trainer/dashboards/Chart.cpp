//===- Chart.cpp - Curves as SVG ------------------------------------------===//

#include "runtime/trainer/dashboards/Chart.h"

#include "support/Units.h"

#include <cmath>
#include <fmt/format.h>
#include <ranges>

using namespace ftc;

namespace {
/// Maps values to one coordinate of the picture.
struct ChartAxis {
  double place(double value) const {
    double share = isLogarithmic ? std::log(value / low) / std::log(high / low)
                                 : (value - low) / (high - low);
    return from + share * (to - from);
  }
  std::vector<double> getTicks(double wanted, double leastGap) const;

  double low, high, from, to;
  bool isLogarithmic = false;
};
} // namespace

std::string ftc::formatReading(double value) {
  if (value >= 1000 && value < 1e12)
    return groupDigits(fmt::format("{:.0f}", value));
  return fmt::format("{:.4g}", value == 0 ? 0 : value);
}

std::vector<double> ChartAxis::getTicks(double wanted, double leastGap) const {
  std::vector<double> ticks;
  if (isLogarithmic) {
    int first = int(std::floor(std::log10(low)));
    int decades = int(std::log10(high / low));
    for (int power = first; power <= first + decades + 1;
         power += 1 + decades / 5)
      for (double digit : {1, 3})
        if (double tick = digit * std::pow(10, power);
            tick >= low && tick <= high && (digit == 1 || decades < 3))
          ticks.push_back(tick);
    return ticks;
  }
  double rough = std::max((high - low) / wanted, leastGap);
  double unit = std::pow(10, std::floor(std::log10(rough)));
  double gap = unit * (rough <= unit       ? 1
                       : rough <= 2 * unit ? 2
                       : rough <= 5 * unit ? 5
                                           : 10);
  double first = std::ceil(low / gap);
  for (int i = 0; i <= wanted && (first + i) * gap <= high; ++i)
    ticks.push_back((first + i) * gap);
  return ticks;
}

static ChartAxis fitValueAxis(const Chart &chart, double bottom, double top) {
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const Curve *curve : {chart.training, chart.evaluation}) {
    if (!curve)
      continue;
    for (const Curve::Stretch &stretch : curve->getStretches()) {
      low = std::min(low, stretch.least);
      high = std::max(high, stretch.most);
    }
  }
  if (chart.mayBeLogarithmic && low > 0 && high > 30 * low)
    return {low / 1.2, high * 1.2, bottom, top, true};
  if (low == high) {
    low = std::min(low, 0.0);
    high = std::max(high, 0.0);
  }
  // Ticks have four digits, which must tell them apart.
  double margin = std::max((high - low) * 0.06, std::abs(high) * 0.005);
  if (margin == 0)
    margin = 1;
  return {low >= 0 ? std::max(low - margin, 0.0) : low - margin, high + margin,
          bottom, top};
}

static std::string drawChartGrid(const ChartAxis &x, const ChartAxis &y,
                                 bool isWide) {
  std::string svg;
  for (double tick : y.getTicks(isWide ? 7 : 5, 0))
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/>)"
        R"(<text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
        x.from, y.place(tick), x.to, x.from - 8, formatReading(tick));
  for (double tick : x.getTicks(isWide ? 12 : 4, 1))
    svg +=
        fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                    x.place(tick), y.from + 18, formatReading(tick));
  return svg + fmt::format(R"(<path class="axis" d="M{} {}H{}"/>)", x.from,
                           y.from, x.to);
}

static std::string drawChartCurve(const Curve &curve, std::string_view style,
                                  const ChartAxis &x, const ChartAxis &y) {
  constexpr size_t mostDots = 40;
  const std::vector<Curve::Stretch> &stretches = curve.getStretches();
  auto point = [&](const Curve::Stretch &stretch, double value) {
    return fmt::format("{:.1f},{:.1f} ", x.place(stretch.getStep()),
                       y.place(value));
  };
  std::string line, band, dots;
  for (const Curve::Stretch &stretch : stretches) {
    line += point(stretch, stretch.getMean());
    band += point(stretch, stretch.most);
    if (stretches.size() <= (style == "eval" ? mostDots : 1))
      dots +=
          fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5">)"
                      "<title>step {}: {}</title></circle>",
                      x.place(stretch.getStep()), y.place(stretch.getMean()),
                      stretch.lastStep, formatReading(stretch.getMean()));
  }
  for (const Curve::Stretch &stretch : std::views::reverse(stretches))
    band += point(stretch, stretch.least);
  return fmt::format(R"(<g class="{}">{}<polyline points="{}"/>{}</g>)", style,
                     stretches[0].count > 1
                         ? fmt::format(R"(<polygon points="{}"/>)", band)
                         : "",
                     line, dots);
}

std::string Chart::draw() const {
  double width = isWide ? 1040 : 330, height = isWide ? 280 : 180;
  ChartAxis x{0, double(std::max<int64_t>(totalSteps, 1)), 56, width - 22};
  ChartAxis y = fitValueAxis(*this, height - 24, 8);
  std::string svg = drawChartGrid(x, y, isWide);
  if (training)
    svg += drawChartCurve(*training, "train", x, y);
  if (evaluation)
    svg += drawChartCurve(*evaluation, "eval", x, y);
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img">{}</svg>)", width,
                     height, svg);
}
