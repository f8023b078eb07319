//===- PromptsTest.cpp - Where generation starts and stops ----------------===//

#include "runtime/tasks/pairs/Preference.h"
#include "runtime/tasks/text/RowEncoder.h"
#include "support/settings/Settings.h"
#include "test/support/Scratch.h"

using namespace ftc;

namespace {

class Prompts : public testing::Test {
protected:
  Prompts() {
    scratch.write("generation_config.json", R"({"eos_token_id": [7, 256]})");
    scratch.write("chat_template.jinja",
                  "{% for m in messages %}{{ m.role + m.content + eos_token }}"
                  "{% endfor %}{{ 'assistant' if add_generation_prompt }}");
  }

  std::unique_ptr<RowEncoder> create(const std::string &kind,
                                     const std::string &assignment = "") {
    settings.declareCommonKeys();
    settings.set("data.kind=" + kind);
    settings.declareKeysOf(settings.getDataKind());
    settings.set("model.from=" + scratch.folder.string());
    if (!assignment.empty())
      settings.set(assignment);
    return (kind == "chat" ? createEncoder<ChatEncoder>
            : kind == "preference"
                ? createEncoder<PreferenceEncoder>
                : createEncoder<PromptResponseEncoder>)(settings, tokenizer);
  }

  std::string prompt(const std::string &kind,
                     const std::string &assignment = "") {
    return tokenizer.decode(create(kind, assignment)->encodePrompt("Q", ""));
  }

  Scratch scratch;
  Settings settings;
  Tokenizer tokenizer = Tokenizer::bytes();
};

} // namespace

TEST_F(Prompts, EndWhereTrainingStarts) {
  EXPECT_EQ(prompt("prompt_response"), "Q\n");
  EXPECT_EQ(prompt("chat"), "userQ<|endoftext|>assistant");
  EXPECT_EQ(prompt("preference"), prompt("chat"));
  EXPECT_EQ(prompt("preference", "data.as_chat=false"), "Q\n");
}

TEST_F(Prompts, KeepTypedTokensAsText) {
  EXPECT_EQ(std::ranges::count(
                create("chat")->encodePrompt("<|endoftext|>", ""), 256),
            1);
  EXPECT_REFUSED(create("chat")->encodePrompt("\xFF", ""), "not valid UTF-8");
}

TEST_F(Prompts, StopAtEveryEndThatTheModelNames) {
  for (const char *kind : {"prompt_response", "chat", "preference"})
    EXPECT_EQ(create(kind)->getStopIds(), (std::vector<TokenId>{256, 7}));
}
