//===- ReportStyle.h - The style sheet of report.html ---------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_REPORTSTYLE_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_REPORTSTYLE_H

#include <string_view>

namespace ftc {

constexpr std::string_view reportStyle = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --faint: #667085; --rule: #e4e7ec;
  --train: #2f6fdf; --eval: #e0701a; --good: #16804a; --bad: #c5352b }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e6e9ef; --faint: #98a2b3; --rule: #2c3340;
    --train: #6ea3ff; --eval: #ffa257; --good: #4cc38a; --bad: #ff7b72 } }
* { box-sizing: border-box }
body { max-width: 1120px; margin: 0 auto; padding: 28px 20px 48px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 24px }
h2 { margin: 28px 0 10px; font-size: 16px }
header p, .hint { margin: 4px 0 0; color: var(--faint) }
i { padding: 2px 9px; border: 1px solid; border-radius: 12px; color: var(--faint); font: 600 12px system-ui, sans-serif;
  vertical-align: middle; white-space: nowrap }
i.running { color: var(--train) } i.complete, i.correct { color: var(--good) } i.failed, i.wrong { color: var(--bad) }
.card { margin: 0; padding: 14px 16px; border: 1px solid var(--rule); border-radius: 10px; background: var(--card) }
.tiles, .charts { display: grid; gap: 12px }
.tiles { grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); margin-top: 18px }
.tiles b { display: block; font-size: 22px }
.tiles span { color: var(--faint); font-size: 12px }
.charts { grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)) }
.wide { grid-column: 1 / -1 }
figcaption { display: flex; gap: 14px; margin-bottom: 6px }
figcaption b { margin-right: auto }
.train { color: var(--train) } .eval { color: var(--eval) }
svg { display: block; width: 100% }
svg text { fill: var(--faint); font-size: 11px }
.grid { stroke: var(--rule) } .axis { stroke: var(--faint) }
polyline { fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linejoin: round }
polygon { fill: currentColor; opacity: .16 } circle { fill: currentColor }
.bar { display: flex; gap: 2px; height: 22px; margin-bottom: 10px; overflow: hidden; border-radius: 6px }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 8px; border-radius: 2px }
table { width: 100%; border-collapse: collapse }
td, th { padding: 5px 8px; text-align: right } tr + tr { border-top: 1px solid var(--rule) }
td:first-child, th:first-child, details td { text-align: left }
.scores { margin-top: 12px }
.sample { display: grid; grid-template-columns: 160px 1fr; gap: 6px 12px; margin-bottom: 12px }
dt { color: var(--faint) } dt b { color: var(--ink) }
dd, details td { margin: 0; font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap }
.masks { width: fit-content; margin: auto } .masks img { display: block; max-width: 100% }
.masks p { display: flex; margin: 0 0 6px; color: var(--faint) } .masks span { flex: 1; text-align: center }
details.card { margin-top: 28px } summary { font-weight: 600; cursor: pointer } details td { width: 50% }
)css";

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_REPORTSTYLE_H
