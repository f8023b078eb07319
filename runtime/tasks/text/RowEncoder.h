//===- RowEncoder.h - How a kind of data turns a row into tokens ----------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_ROWENCODER_H
#define FTC_RUNTIME_TASKS_TEXT_ROWENCODER_H

#include "formats/tables/Rows.h"
#include "formats/tokenizer/Tokenizer.h"

#include <map>

namespace ftc {

class Settings;

constexpr const char *droppedAsEmpty = "dropped as empty";
constexpr const char *withBlankPrompt = "with a blank prompt";

/// What a row becomes. The first six fields are those of `Example`.
struct EncodedRow {
  std::vector<TokenId> ids;
  std::vector<uint8_t> trained;
  double weight = 1;
  size_t shared = 0, fork = 0;
  std::vector<TokenId> rest;
  /// The text that `data.group_by` searches. Equal ones are held out together.
  std::string prompt;
  /// Its system prompt, if it has one.
  std::string system;

  // A set's summary counts rows under these words, which follow a number.

  /// Of a row that is kept, such as "with the start token twice".
  std::vector<std::string> notes;
  /// If not empty, the row is left out: "dropped as too long".
  std::string dropReason;

  /// The row's other examples: replies that the template shows whole only when
  /// they come last.
  std::vector<EncodedRow> others;

  static EncodedRow dropped(std::string reason) {
    return {.dropReason = std::move(reason)};
  }
};

/// Several threads call one encoder at once, and none does if the tokens are
/// cached. So it keeps no state between rows, and prints nothing about them.
class RowEncoder {
public:
  virtual ~RowEncoder() = default;

  /// The row at its full length. `Row::reject` makes it a bad row.
  virtual EncodedRow encode(const Row &row) const = 0;

  /// The length that `data.max_length` bounds.
  virtual size_t measure(const EncodedRow &row) const { return row.ids.size(); }

  /// Cuts a row that measures more than `length`, or drops it.
  virtual void truncate(EncodedRow &row, size_t length) const {
    row.ids.resize(length);
    row.trained.resize(length);
  }

  /// The ids that the model continues from, to answer `text`.
  /// `system` may be empty.
  virtual std::vector<TokenId> encodePrompt(std::string_view text,
                                            std::string_view system) const = 0;

  /// The same, to answer the messages of a row.
  virtual std::vector<TokenId> encodeRequest(const Row &row,
                                             std::string_view system) const {
    row.reject("--messages needs a chat template, and data prompt_response "
               "uses none; give plain prompts");
  }

  /// Whether `encodePrompt` goes through the chat template.
  virtual bool usesChatTemplate() const { return false; }

  /// Whether most of a set went through the template, by its notes' counts.
  virtual bool
  mostlyUsedChatTemplate(const std::map<std::string, size_t> &counts,
                         size_t examples) const {
    return usesChatTemplate();
  }

  /// The ids that end an answer.
  virtual std::vector<TokenId> getStopIds() const = 0;

  /// Whatever decides the tokens besides the `data` settings and the tokenizer,
  /// in the form of `Identity::inputs`. The cache of tokens depends on it too.
  virtual Json identify() const { return Json::object(); }

  /// Names and contents that an exported model needs, besides or in place of
  /// the tokenizer's files.
  virtual std::map<std::string, std::string> getExportedFiles() const {
    return {};
  }
};

using EncoderFactory = std::unique_ptr<RowEncoder> (*)(const Settings &,
                                                       const Tokenizer &);

template <typename Encoder>
std::unique_ptr<RowEncoder> createEncoder(const Settings &settings,
                                          const Tokenizer &tokenizer) {
  return std::make_unique<Encoder>(settings, tokenizer);
}

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_ROWENCODER_H
