//===- ReportSamples.cpp - An evaluation's answers or masks ---------------===//

#include "runtime/trainer/dashboards/ReportSamples.h"

#include "formats/pictures/Raster.h"
#include "formats/tables/Records.h"
#include "runtime/trainer/dashboards/Encoding.h"
#include "support/Files.h"
#include "support/Text.h"

#include <cmath>

using namespace ftc;

namespace fs = std::filesystem;

namespace {
struct SampleAnswer {
  std::string prompt, generated, response, verdict;
};
} // namespace

/// Takes off the mark that keeps a spreadsheet from running the cell.
static std::string showCsvCell(std::string_view cell) {
  constexpr size_t longestCell = 1500;
  if (cell.starts_with('\'') && cell.find_first_of("=+-@\t\r") == 1)
    cell.remove_prefix(1);
  return escapeHtml(shortenText(cell, longestCell));
}

/// The first few, as HTML.
static std::vector<SampleAnswer> readSampleAnswers(const fs::path &path) {
  constexpr size_t mostAnswers = 8;
  enum Column { Prompt, Generated, Response, Given, Expected, Verdict };
  std::vector<SampleAnswer> answers;
  if (!fs::exists(path))
    return answers;
  MappedFile file(path);
  std::string_view text = file.bytes();
  takeLine(text);
  while (!text.empty() && answers.size() < mostAnswers) {
    std::vector<std::string> cells = takeRecord(text, {}).cells;
    cells.resize(Verdict + 1);
    answers.push_back(
        {showCsvCell(cells[Prompt]), showCsvCell(cells[Generated]),
         showCsvCell(cells[Response]), showCsvCell(cells[Verdict])});
  }
  return answers;
}

static std::string showAnswers(const RunFacts &facts, int64_t step) {
  auto answers = readSampleAnswers(facts.getEvaluationPath(step, "csv"));
  auto untrained = readSampleAnswers(facts.getEvaluationPath(0, "csv"));
  std::string html;
  for (size_t i = 0; i < answers.size(); ++i) {
    const SampleAnswer &answer = answers[i];
    auto addRow = [&](std::string_view label, std::string_view text) {
      html += fmt::format("<dt>{}</dt><dd>{}</dd>", label, text);
    };
    html += R"(<dl class="card sample">)";
    addRow("Prompt", answer.prompt);
    if (step > 0 && i < untrained.size() &&
        untrained[i].prompt == answer.prompt)
      addRow("Step 0", untrained[i].generated);
    addRow(answer.verdict == "unscored"
               ? fmt::format("<b>Step {}</b>", step)
               : fmt::format(R"(<b>Step {0}</b> <i class="{1}">{1}</i>)", step,
                             answer.verdict),
           answer.generated);
    addRow("Expected", answer.response);
    html += "</dl>\n";
  }
  return html.empty() ? "" : "<h2>Sample answers</h2>\n" + html;
}

/// Takes every so many pixels of a picture that would swell the page.
static std::string readSmallPicture(const fs::path &path) {
  constexpr size_t mostBytes = 1 << 20;
  if (fs::file_size(path) <= mostBytes)
    return readBytes(path);
  Grid<uint16_t> large = readRaster(path).pixels;
  int stride =
      int(std::ceil(std::sqrt(double(large.values.size()) / mostBytes)));
  Raster small{{(large.height + stride - 1) / stride,
                (large.width + stride - 1) / stride, large.channels}};
  for (int y = 0; y < small.pixels.height; ++y)
    for (int x = 0; x < small.pixels.width; ++x)
      std::copy_n(large.at(y * stride, x * stride), large.channels,
                  small.pixels.at(y, x));
  return encodePng(small);
}

std::string ftc::showEvaluationSamples(const RunFacts &facts, int64_t step) {
  fs::path picture = facts.getEvaluationPath(step, "png");
  if (!fs::exists(picture))
    return showAnswers(facts, step);
  return fmt::format(
      R"(<h2>Masks at step {}</h2><div class="card"><div class="masks">)"
      "<p><span>Image</span><span>Truth</span><span>Prediction</span></p>"
      R"(<img alt="Images and their masks" src="data:image/png;base64,{}">)"
      "</div></div>\n",
      step, encodeBase64(readSmallPicture(picture)));
}
