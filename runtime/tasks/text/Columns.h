//===- Columns.h - Where a row keeps its prompt, response and weight ------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_COLUMNS_H
#define FTC_RUNTIME_TASKS_TEXT_COLUMNS_H

#include "formats/tables/Rows.h"

namespace ftc {

/// OpenOrca's name for the column `system`, and Gemini's two.
constexpr std::array otherSystemColumns{"system_prompt", "systemInstruction",
                                        "system_instruction"};

class Settings;

/// The columns that the recipe names. For one that it leaves at its default and
/// that a row lacks, the names of well-known layouts are tried.
class Columns {
public:
  explicit Columns(const Settings &settings);

  /// The column of a key such as `data.response`, in this row.
  std::string choose(const Row &row, std::string_view key) const;

  /// From `data.prompt`, `data.prompt_template` or Alpaca's two columns.
  std::string readPrompt(const Row &row) const;
  double readWeight(const Row &row) const;

  /// `text` in the place of the template's column. A template of several
  /// columns is left to whoever writes the text.
  std::string fillTemplate(std::string_view text) const;

  /// What every prompt holds, with a space for each column.
  std::string getFixedText() const;
  bool hasPromptTemplate() const { return !templateParts.empty(); }
  /// Whether the prompt is Alpaca's `instruction`, which other columns add to.
  bool readsInstruction(const Row &row) const;

  /// See `usesFirstDataVersion`.
  const bool isFirstVersion;

  /// Fixed text, then a column's text unless `column` is empty.
  struct TemplatePart {
    std::string text, column;
  };

private:
  /// By key, in order of preference.
  std::map<std::string, std::vector<std::string>, std::less<>> candidates;
  std::vector<TemplatePart> templateParts;
  std::optional<std::string> weightColumn;
  bool isWeightOptional;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_COLUMNS_H
