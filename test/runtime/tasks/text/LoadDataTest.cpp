//===- LoadDataTest.cpp - From files and settings to examples -------------===//

#include "runtime/tasks/text/LoadData.h"
#include "runtime/tasks/text/PromptResponse.h"

#include "runtime/tasks/text/PrintExamples.h"
#include "support/settings/Settings.h"
#include "test/support/Scratch.h"

#include <set>

using namespace ftc;

namespace {

class LoadData : public testing::Test {
protected:
  /// `assignments` are as for `--set`.
  TrainingData load(std::string_view contents,
                    const std::vector<std::string> &assignments = {}) const {
    Settings settings;
    settings.declareCommonKeys();
    settings.declareKeysOf(kinds::promptResponse);
    settings.set("data.train=" + scratch.write("rows", contents).string());
    settings.set("model.tokenizer=bytes");
    for (const std::string &assignment : assignments)
      settings.set(assignment);
    return loadData(settings, createEncoder<PromptResponseEncoder>, limits);
  }

  static std::string row(std::string_view prompt, std::string_view response) {
    return Json{{"prompt", prompt}, {"response", response}}.dump() + "\n";
  }

  static std::string print(const TrainingData &data, ExampleStyle style) {
    std::ostringstream out;
    printExamples(out, data.train, data.tokenizer, style);
    return out.str();
  }

  /// The first example, with its trained span marked.
  static std::string marked(const TrainingData &data) {
    std::string text = print(data, ExampleStyle::Marked);
    size_t start = text.find('\n') + 1;
    return text.substr(start, text.find("⟧") - start) + "⟧";
  }

  Scratch scratch;
  Json limits = Json::object();
};

} // namespace

TEST_F(LoadData, TrainsTheResponseAndTheEnd) {
  EXPECT_EQ(print(load(row("a", "b")), ExampleStyle::JsonLines),
            R"({"ids":[97,10,98,256],"trained":[false,false,true,true],)"
            R"("weight":1.0,"line":1})"
            "\n");
  EXPECT_EQ(marked(load(row("a\x1b", "\u00e9"))),
            "a\\x1b\n⟦\u00e9<|endoftext|>⟧");
  EXPECT_EQ(
      marked(load(row("", "ab"), {"data.separator=", "data.append_eos=false"})),
      "a⟦b⟧");
}

TEST_F(LoadData, FillsInATemplate) {
  std::string rows = R"({"q": "{x}", "in put": "y", "response": "z"})";
  EXPECT_EQ(marked(load(rows, {"data.prompt_template={{Q}} {q}/{in put}."})),
            "{Q} {x}/y.\n⟦z<|endoftext|>⟧");
  EXPECT_REFUSED(load(rows, {"data.prompt_template={q"}), "has a brace");
  EXPECT_REFUSED(load(rows, {"data.prompt_template=Q"}), "names no column");
  EXPECT_REFUSED(load(rows, {"data.prompt_template={input}"}),
                 "which data.prompt_template names");
}

TEST_F(LoadData, OnlyThePromptGetsLeadingTokens) {
  scratch.write("tokenizer.json", R"({
    "model": {"vocab": {"<s>": 0, "</s>": 1, "a": 2, "\n": 3}, "merges": []},
    "post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
      "special_tokens": {"<s>": {"ids": [0]}}}})");
  std::string source = "model.tokenizer=" + scratch.folder.string();
  EXPECT_REFUSED(load(row("a", "a"), {source}), "needs an end token");

  scratch.write("tokenizer_config.json",
                R"({"bos_token": "<s>", "eos_token": "</s>"})");
  std::string rows = row("a", "a") + row("a", "a</s>") + row("<s>a", "a");
  Dataset data = load(rows, {source, "data.separator=</s>"}).train;
  EXPECT_TRUE(std::ranges::equal(data[0].ids, std::array{0, 2, 1, 2, 1}));
  EXPECT_EQ(data.counts()["with a special token in the text"], 1u);
  // The start token comes once, though the text spells it.
  EXPECT_TRUE(std::ranges::equal(data[2].ids, data[0].ids));
}

TEST_F(LoadData, ReadsEveryLayoutAlike) {
  std::string first = R"({"prompt": "]\"},", "response": "b\\"})";
  std::string second = R"({"x": [{}], "response": "d", "prompt": "c"})";
  std::string expected = load(row("]\"},", "b\\") + row("c", "d")).train.hash();
  for (const std::string &contents :
       {"\uFEFF" + first + "\r\n \r\n\uFEFF" + second,
        "\n [" + first + ",\r\n" + second + "]\n",
        "{\n" + first.substr(1) + "\n{\n" + second.substr(1)})
    EXPECT_EQ(load(contents).train.hash(), expected) << contents;
  EXPECT_NE(load(second + "\n" + first).train.hash(), expected);
}

TEST_F(LoadData, NamesABadRowOrSkipsIt) {
  std::pair<std::string, std::string> cases[] = {
      {R"({"Prompt": "a", "response": "b"})",
       "the row has 'Prompt', 'response'; did you mean 'Prompt'?"},
      {R"({"prompt": "a", "response": 42})", "is 42; put it in quotes"},
      {R"({"prompt": null, "response": "b"})", "is null; fill it in"},
      {R"({"prompt": "a", "response": "b", "w": -1})", "0 or more"},
      {R"({"prompt": "a", "response": "b", "w": 1e99})", "finite"},
      {R"({"prompt": "a", "response": "b", "w": NaN})", "finite"},
      {R"({"prompt": "\ud83d", "response": "b"})", "surrogate"},
      {"{\"prompt\": \"caf\xE9\"}", "not valid UTF-8"},
      {R"({"prompt": "a",})", "invalid JSON"},
      {R"({"prompt": None})", "true, false and null"},
      {R"({"prompt": "a" /* b */})", "no comments"},
      {R"({"data": [{"prompt": "a"}]})", "the rows seem to be in 'data'"},
      {R"({"prompt": {"0": "a"}, "response": {"0": "b"}})", "whole columns"},
      {R"({"prompt": ["a"], "response": "b"})", "join it into one string"},
      {"7", "must be an object"}};
  std::string good = R"({"prompt": "a", "response": "b", "w": "0.25"})";
  for (const auto &[bad, message] : cases) {
    for (const std::string &contents :
         {fmt::format("{0}\n\n{1}\n{0}", good, bad),
          fmt::format("[\n{0},\n{1},{0}]", good, bad)}) {
      EXPECT_REFUSED(load(contents, {"data.weight=w"}), "rows:3:");
      EXPECT_REFUSED(load(contents, {"data.weight=w"}), message);
      Dataset data =
          load(contents, {"data.weight=w", "data.on_error=skip"}).train;
      EXPECT_EQ(data.summary(),
                "2 examples, 8 tokens (4 trained); 1 skipped as bad");
      EXPECT_EQ(data[1].weight, 0.25);
    }
  }
}

TEST_F(LoadData, ABrokenListIsNeverSkipped) {
  std::string item = row("a", "b");
  std::vector<std::string> skip = {"data.on_error=skip"};
  EXPECT_REFUSED(load("[" + item, skip), "cut short");
  EXPECT_REFUSED(load("[" + item + ", {\"pro", skip), "cut short");
  EXPECT_REFUSED(load("[" + item + item + "]", skip), "rows:2:1:");
  EXPECT_REFUSED(load("[" + item + "][]", skip), "more after the list");
  EXPECT_REFUSED(load("ARROW1", skip), "save it as Parquet");
}

TEST_F(LoadData, AppliesTheLengthLimit) {
  std::string rows = row("a", "bcde") + row("a", "bc") + row("long", "b");
  TrainingData cut = load(rows, {"data.max_length=5"});
  EXPECT_EQ(marked(cut), "a\n⟦bcd⟧");
  EXPECT_EQ(cut.train.summary(), "2 examples, 10 tokens (6 trained); 1 "
                                 "dropped with no trained token; 1 truncated");
  EXPECT_EQ(
      load(rows, {"data.max_length=5", "data.overflow=drop"}).train.summary(),
      "1 example, 5 tokens (3 trained); 2 dropped as too long");
  EXPECT_REFUSED(load(rows, {"data.max_length=5", "data.overflow=stop"}),
                 "rows:1: the example has 7 tokens");
}

TEST_F(LoadData, RefusesASetWithNothingToLearn) {
  EXPECT_REFUSED(load("\n"), "has no rows");
  EXPECT_REFUSED(load("[]"), "has no rows");
  EXPECT_REFUSED(load(row("long", "b"), {"data.max_length=4"}),
                 "Raise data.max_length");
  EXPECT_REFUSED(load("7", {"data.on_error=skip"}), "every row was bad");
  EXPECT_REFUSED(
      load(R"({"prompt": "a", "response": "b", "w": 0})", {"data.weight=w"}),
      "every weight is 0");
}

TEST_F(LoadData, TrainsPlainText) {
  EXPECT_EQ(marked(load(R"({"text": "abc"})",
                        {"data.prompt_template=", "data.separator=",
                         "data.response=text"})),
            "a⟦bc<|endoftext|>⟧");
}

TEST_F(LoadData, KeepsEveryColumnOfAlpaca) {
  std::string rows = R"({"instruction": "Q", "input": "I", "output": "B", )"
                     R"("system": "S", "history": [["H", "J"]], "source": 1})";
  TrainingData data = load(rows, {"data.prompt=instruction"});
  EXPECT_EQ(marked(data), "S\n\nH\nJ\n\nQ\n\nI\n⟦B<|endoftext|>⟧");
  EXPECT_TRUE(data.train.summary().ends_with("; unused columns: source"));
  EXPECT_EQ(marked(load(rows, {"data.prompt=instruction", "data.version=1"})),
            "Q\n⟦B<|endoftext|>⟧");

  std::string pattern = "data.prompt_template={instruction}";
  EXPECT_REFUSED(load(rows, {pattern}), "rows:1: the column 'input' is part");
  EXPECT_EQ(marked(load(rows, {pattern, R"(data.allow_unused=["input", )"
                                        R"("system", "history"])"})),
            "Q\n⟦B<|endoftext|>⟧");
}

TEST_F(LoadData, NeverTrainsAnUndesirableAnswer) {
  std::string rows = "prompt,response,label\na,b,TRUE\na,c,FALSE\n";
  EXPECT_REFUSED(load(rows), "rows:3: the column 'label' marks");
  Dataset data = load(rows, {"data.weight=label"}).train;
  EXPECT_EQ(data[0].weight, 1);
  EXPECT_EQ(data[1].weight, 0);
}

TEST_F(LoadData, DropsBlankAnswersAndRefusesBlankPrompts) {
  EXPECT_EQ(load(row("a", "b") + row("c", " \n")).train.summary(),
            "1 example, 4 tokens (2 trained); 1 dropped as empty");
  EXPECT_REFUSED(load(row("", "b") + row(" ", "c")), "every prompt is blank");
}

TEST_F(LoadData, RefusesToLoseMostOfTheSetUnasked) {
  std::string rows = row("a", "b");
  for (int i = 0; i < 19; ++i)
    rows += row(std::string(2000, 'a'), "b");
  EXPECT_REFUSED(load(rows), "is 1024, cuts off 95% of the answers'");
  EXPECT_EQ(load(rows, {"data.overflow=truncate"}).train.size(), 1u);
}

TEST_F(LoadData, KeepsWithinTheModelsLimits) {
  std::string rows = row("a", std::string(2000, 'b'));
  EXPECT_EQ(load(rows).train[0].tokens(), 1024u);
  limits = {{"ids", 256}, {"positions", 64}};
  EXPECT_EQ(load(rows).train[0].tokens(), 64u);
  EXPECT_REFUSED(load(rows, {"data.max_length=65"}),
                 "data.max_length is 65, but the model has only 64 positions");
  EXPECT_REFUSED(load(row("a", "b")), "gives the id 256");
}

TEST_F(LoadData, TakesTheFirstExamplesUpToALimit) {
  std::string rows = row("a", "b") + row("c", "d") + row("e", "f");
  TrainingData data =
      load(rows, {"data.limit=2", "eval.limit=1",
                  "data.eval=" + scratch.write("held", rows).string()});
  EXPECT_EQ(data.train.hash(),
            load(row("a", "b") + row("c", "d")).train.hash());
  EXPECT_EQ(data.eval.value().hash(), load(row("a", "b")).train.hash());
}

TEST_F(LoadData, NotesALimitOnNothing) {
  testing::internal::CaptureStderr();
  load(row("a", "b"), {"eval.limit=1"});
  EXPECT_TRUE(testing::internal::GetCapturedStderr().starts_with(
      "note: eval.limit has no effect"));
}

TEST_F(LoadData, ShowsAUrlAsTyped) {
  EXPECT_REFUSED(load("", {"model.tokenizer=https://hub.test/owner/model"}),
                 "'https://hub.test/owner/model' is neither");
}

TEST_F(LoadData, ReadsMergesAsAnEditorLeavesThem) {
  scratch.write("vocab.json",
                R"({"a": 0, "b": 1, "ab": 2, "<|endoftext|>": 3})");
  scratch.write("config.json", R"({"model_type": "gpt2"})");
  std::vector<std::string> source = {
      "model.tokenizer=" + scratch.folder.string(), "data.separator="};
  scratch.write("merges.txt", "#version: 0.2\na b \t\n  \n");
  Dataset data = load(row("a", "ab"), source).train;
  EXPECT_TRUE(std::ranges::equal(data[0].ids, std::array{0, 2, 3}));

  scratch.write("merges.txt", "");
  EXPECT_REFUSED(load(row("a", "ab"), source), "merges.txt: is empty");
  scratch.write("vocab.json", "\n");
  EXPECT_REFUSED(load(row("a", "ab"), source), "vocab.json: is empty");
}

TEST_F(LoadData, HoldsOutByContent) {
  auto listHeldOut = [&](const std::string &rows) {
    TrainingData data = load(rows, {"data.eval=0.2"});
    std::multiset<TokenId> prompts;
    for (size_t i = 0; i < data.eval.value().size(); ++i)
      prompts.insert(data.eval.value()[i].ids[0]);
    return prompts;
  };
  std::string rows, reversed, alike;
  for (char c = 'a'; c < 'u'; ++c) {
    std::string two = row({&c, 1}, "x") + row({&c, 1}, "y");
    rows += two;
    reversed.insert(0, two);
    alike += row("Q", {&c, 1});
  }
  std::multiset<TokenId> prompts = listHeldOut(rows);
  EXPECT_EQ(prompts.size(), 8u);
  for (TokenId prompt : prompts)
    EXPECT_EQ(prompts.count(prompt), 2u);
  EXPECT_EQ(listHeldOut(reversed), prompts);
  EXPECT_EQ(listHeldOut(alike).size(), 4u);
}

TEST_F(LoadData, NeverTrainsWhatItEvaluates) {
  std::string held = row("a", "b") + row("c", "d");
  std::string eval = "data.eval=" + scratch.write("held", held).string();
  for (const char *limit : {"eval.limit=all", "eval.limit=1"})
    EXPECT_EQ(load(held + row("e", "f"), {eval, limit}).train.summary(),
              "1 example, 4 tokens (2 trained); 2 dropped as also evaluated");
  EXPECT_EQ(load(held, {eval}).train.counts()["also evaluated"], 2u);
  EXPECT_EQ(load(row("a", "b"), {eval}).eval->summary(),
            "1 example, 4 tokens (2 trained); 1 dropped as also trained");
}

TEST_F(LoadData, HoldsOutWholeGroups) {
  std::string rows;
  for (int i = 0; i < 40; ++i)
    rows += row(fmt::format("{} of story {}", i, i % 10), "b");
  TrainingData plain = load(rows, {"data.eval=0.1"});
  EXPECT_EQ(plain.train.size(), 36u);
  EXPECT_EQ(plain.eval.value().hash(),
            load(rows, {"data.eval=0.1", "train.seed=9"}).eval.value().hash());
  EXPECT_EQ(load(rows, {"data.eval=0.001"}).eval.value().size(), 1u);
  EXPECT_EQ(load(rows, {"data.eval=0.999"}).train.size(), 1u);

  TrainingData grouped =
      load(rows, {"data.eval=0.2", "data.group_by=story (\\d)"});
  std::set<size_t> stories;
  for (size_t i = 0; i < grouped.eval.value().size(); ++i)
    stories.insert(grouped.eval.value()[i].line % 10);
  EXPECT_EQ(stories.size(), 2u);
  EXPECT_EQ(grouped.train.size(), 32u);

  EXPECT_REFUSED(load(rows, {"data.eval=0.2", "data.group_by=story"}),
                 "only one group");
  EXPECT_REFUSED(load(rows, {"data.eval=0.2", "data.group_by=story 0"}),
                 "rows:2: data.group_by matches nothing");
  EXPECT_REFUSED(load(rows, {"data.group_by=story"}), "a fraction");
}

TEST(Row, TellsListsAndAbsentFieldsInATable) {
  std::string file = "rows";
  Json cells = {{"messages", R"([{"role": "user"}])"},
                {"python", "[{'role': 'user'}]"},
                {"answer", R"([{"name": "f"}])"},
                {"empty", ""}};
  Row table({.text = cells.dump(), .isTableRow = true}, file);
  EXPECT_TRUE(table.holdsList("messages") && table.holdsList("python"));
  EXPECT_FALSE(table.holdsList("answer") || table.has("empty"));
  EXPECT_EQ(table.list("messages", "key")[0]["role"], "user");
  EXPECT_REFUSED(table.list("python", "key"), "double quotes");

  Row object({cells.dump()}, file);
  EXPECT_TRUE(object.has("empty") && !object.holdsList("messages"));
}

TEST(Dataset, KeepsAndHashesAPairsFork) {
  std::vector<TokenId> ids = {1, 2, 3, 4};
  std::vector<uint8_t> trained = {0, 1, 1, 1};
  Dataset early, late;
  early.add({.ids = ids, .trained = trained, .shared = 1, .fork = 2});
  late.add({.ids = ids, .trained = trained, .shared = 1, .fork = 3});
  EXPECT_NE(early.hash(), late.hash());

  CacheFolder cache("pairs");
  late.save(cache, "key");
  Dataset loaded = Dataset::load(cache, "key").value();
  EXPECT_EQ(loaded[0].shared, 1u);
  EXPECT_EQ(loaded[0].fork, 3u);
}
