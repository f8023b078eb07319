//===- RowEncoder.cpp - The encoder of each kind of data ------------------===//

#include "runtime/tasks/text/RowEncoder.h"

#include "runtime/tasks/pairs/Preference.h"
#include "support/Error.h"
#include "support/settings/Settings.h"

using namespace ftc;

std::unique_ptr<RowEncoder> ftc::createRowEncoder(const Settings &settings,
                                                  const Tokenizer &tokenizer) {
  std::string kind = settings.getString("data.kind");
  if (kind == "prompt_response")
    return std::make_unique<PromptResponseEncoder>(settings, tokenizer);
  if (kind == "chat")
    return std::make_unique<ChatEncoder>(settings, tokenizer,
                                         Columns(settings));
  if (kind == "preference")
    return std::make_unique<PreferenceEncoder>(settings, tokenizer);
  fail("internal error: data of the kind '{}' has no encoder", kind);
}
