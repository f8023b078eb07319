//===- StopIds.h - The tokens at which a model stops writing --------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_STOPIDS_H
#define FTC_RUNTIME_TASKS_TEXT_STOPIDS_H

#include "formats/tokenizer/Tokenizer.h"
#include "support/Json.h"

namespace ftc {

class Settings;

/// The generation_config.json of `model.from`, or else of the model beneath it.
std::optional<std::filesystem::path>
findGenerationConfig(const Settings &settings);

/// Its contents, or an empty object.
Json readGenerationConfig(const Settings &settings);

/// Those that such a document names.
std::vector<TokenId> listStopIds(const Json &generationConfig);

/// The tokenizer's end token, then the others of generation_config.json.
std::vector<TokenId> readStopIds(const Settings &settings,
                                 const Tokenizer &tokenizer);

/// Makes an export's `files` stop at the token that ends a trained answer. A
/// `config.json` among them holds only the fields that are to change.
void alignEndToken(std::map<std::string, std::string> &files,
                   const Settings &settings, const Tokenizer &tokenizer);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_STOPIDS_H
