//===- SettingsTest.cpp - Tests of keys, values, --set and env ------------===//

#include "support/settings/Settings.h"
#include "support/syntax/ExprParser.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

namespace fs = std::filesystem;
using namespace ftc;

namespace {
class SettingsTest : public testing::Test {
protected:
  SettingsTest() {
    settings.declareCommonKeys();
    settings.declareKeysOf(kinds::promptResponse);
    settings.declare(
        {"optimizer.lr", KeyType::Number, "1e-3", KeyRange::NonNegative});
    settings.declare({"schedule.warmup", KeyType::StepsOrFraction, "0"});
    write("data.train", R"("train.jsonl")");
  }
  ~SettingsTest() override { unsetenv("FTC_TEST"); }

  /// Sets a key as a recipe in /recipes would.
  void write(std::string_view key, std::string value) {
    settings.assign(key, syntax::ExprParser::parseText(std::move(value)),
                    "/recipes");
  }

  /// The settings as a trainer sees them, with FTC_TEST set if given.
  Settings start(const std::vector<std::string> &overrides,
                 const char *variable = nullptr) {
    unsetenv("FTC_TEST");
    Json table = Json::parse(settings.toJson().dump());
    if (variable)
      setenv("FTC_TEST", variable, 1);
    return Settings::fromJson(table, overrides);
  }

  testing::AssertionResult refuses(const std::vector<std::string> &overrides,
                                   std::string_view expected,
                                   const char *variable = nullptr) {
    try {
      start(overrides, variable);
    } catch (const InputError &error) {
      if (std::string_view(error.what()).find(expected) != std::string::npos)
        return testing::AssertionSuccess();
      return testing::AssertionFailure() << error.what();
    }
    return testing::AssertionFailure() << "it was accepted";
  }

  Settings settings;
};
} // namespace

TEST_F(SettingsTest, EvaluatesExpressions) {
  for (const auto &[text, expected] : std::map<std::string, std::string>{
           {"1 + 2 * 3", "7"},
           {"-2 ** 2", "-4"},
           {"2 ** -1", "0.5"},
           {"2 ** 3 ** 2", "512"},
           {"4 / 2", "2.0"},
           {"-7 // 2", "-4"},
           {"-7 % 3", "2"},
           {"10_000 - .5", "9999.5"},
           {"2 * 1.5 KiB", "3072 B"},
           {"1 h + 30 minutes", "5400 s"},
           {"[75%, 3 steps]", "[75%, 3]"},
           {"model.layers.0.mlp", "model.layers.0.mlp"},
           {R"("a\t" + "\"b\"")", R"("a\t\"b\"")"}})
    EXPECT_EQ(evaluateConstant(syntax::ExprParser::parseText(text)).str(),
              expected);
}

TEST_F(SettingsTest, SetBeatsEnvironmentBeatsDefault) {
  write("optimizer.lr", R"(2 * env("FTC_TEST", 0.25))");
  EXPECT_EQ(start({}).getNumber("optimizer.lr"), 0.5);
  EXPECT_EQ(start({}, "").getNumber("optimizer.lr"), 0.5);
  EXPECT_EQ(start({}, "3").getNumber("optimizer.lr"), 6);
  EXPECT_EQ(start({"optimizer.lr=1/8"}, "junk").getNumber("optimizer.lr"),
            0.125);
  EXPECT_TRUE(refuses({}, "FTC_TEST is 'junk', but must be a number", "junk"));
  EXPECT_TRUE(refuses({}, "the environment sets 'FTC_TEST'", "-1"));
}

TEST_F(SettingsTest, EnvironmentHasTheTypeOfItsDefault) {
  write("data.prompt", R"(env("FTC_TEST", "q"))");
  EXPECT_EQ(start({}, "1 + 1").getString("data.prompt"), "1 + 1");
  write("data.shuffle", R"(env("FTC_TEST", true))");
  EXPECT_FALSE(start({}, "0").getBool("data.shuffle"));
  write("data.shuffle", "true");
  write("train.batch", R"(env("FTC_TEST", 4))");
  EXPECT_TRUE(refuses({}, "must be an integer", "2.5"));
}

TEST_F(SettingsTest, RefusesToChangeWhatIsCompiledIn) {
  write("train.micro_tokens", R"(env("FTC_TEST", 512))");
  EXPECT_EQ(
      start({"train.micro_tokens=2*256"}).getInteger("train.micro_tokens"),
      512);
  EXPECT_TRUE(refuses({"train.micro_tokens=256"}, "recompile"));
  EXPECT_TRUE(refuses({}, "recompile", "256"));
  EXPECT_TRUE(refuses({"no.such=1", "train.precision=f64"}, "recompile"));
}

TEST_F(SettingsTest, TakesTextAsTyped) {
  Settings run = start({R"(data.prompt_template=Q: "{q}" = \n # ?)",
                        "data.separator=", "data.weight=none"});
  EXPECT_EQ(run.getString("data.prompt_template"), R"(Q: "{q}" = \n # ?)");
  EXPECT_EQ(run.getString("data.separator"), "");
  EXPECT_FALSE(run.hasValue("data.weight"));
}

TEST_F(SettingsTest, ResolvesPathsWhereTheyWereWritten) {
  EXPECT_EQ(start({}).getPath("data.train"), "/recipes/train.jsonl");
  EXPECT_EQ(start({"data.train=./a b.jsonl"}).getPath("data.train"),
            fs::current_path() / "a b.jsonl");
  write("data.train", R"(env("FTC_TEST", "data") + "/x")");
  EXPECT_EQ(start({}).getPath("data.train"), "/recipes/data/x");
  EXPECT_EQ(start({}, "mine").getPath("data.train"),
            fs::current_path() / "mine/x");
  EXPECT_TRUE(start({"data.eval=0.1"}).isNumber("data.eval"));
  EXPECT_FALSE(start({"data.eval=0.1.jsonl"}).isNumber("data.eval"));
}

TEST_F(SettingsTest, TellsFoldersFromHubIds) {
  write("model.from", R"("owner/model")");
  write("model.tokenizer", "bytes");
  EXPECT_EQ(start({}).getString("model.from"), "owner/model");
  EXPECT_EQ(start({}).getString("model.tokenizer"), "bytes");
  write("model.from", R"("./owner/model/")");
  EXPECT_EQ(start({}).getString("model.from"), "/recipes/owner/model");
  settings.assign("model.from",
                  syntax::ExprParser::parseText(R"("recipes/std")"),
                  FTC_SOURCE_DIR);
  EXPECT_EQ(start({}).getPath("model.from"),
            fs::path(FTC_SOURCE_DIR) / "recipes/std");
}

TEST_F(SettingsTest, ReadsIntervalsAndMemory) {
  std::vector<Interval> intervals =
      start({"eval.every=[5, 2 epochs, 1.5 min]"}).getIntervals("eval.every");
  ASSERT_EQ(intervals.size(), 3U);
  EXPECT_EQ(intervals[0].unit, Interval::Unit::Steps);
  EXPECT_EQ(intervals[1].unit, Interval::Unit::Epochs);
  EXPECT_EQ(intervals[2].amount, 90);
  EXPECT_TRUE(start({"eval.every=never"}).getIntervals("eval.every").empty());

  write("train.memory", "75%");
  EXPECT_TRUE(settings.getMemory("train.memory").isFraction);
  EXPECT_EQ(settings.getMemory("train.memory").amount, 0.75);
  write("train.memory", "2 GiB");
  EXPECT_EQ(settings.getMemory("train.memory").amount, 0x1p31);
}

TEST_F(SettingsTest, FillsVariables) {
  auto warmup = [&](const std::string &value) {
    return start({"schedule.warmup=" + value});
  };
  EXPECT_EQ(warmup("1").getVariable("schedule.warmup", 50), 1);
  EXPECT_EQ(warmup("1.0").getVariable("schedule.warmup", 50), 50);
  EXPECT_EQ(warmup("0.03").getVariable("schedule.warmup", 50), 2);
  EXPECT_NE(warmup("1").resolved(), warmup("1.0").resolved());
  EXPECT_EQ(start({}).getVariable("optimizer.clip_norm", 50), HUGE_VAL);
}

TEST_F(SettingsTest, DotsReachIntoMaps) {
  settings.declare({"data.labels", KeyType::Map, "auto", {}, {"auto"}});
  EXPECT_EQ(start({"data.labels.a.b=1"}).get("data.labels").str(),
            "{ a = { b = 1 } }");
  write("data.labels", R"({ sky = env("FTC_TEST", 1), road = 2 })");
  EXPECT_EQ(start({"data.labels.road=#6EC1E4", "data.labels.car=[3, 4]"}, "7")
                .get("data.labels")
                .str(),
            R"({ sky = 7, road = "#6EC1E4", car = [3, 4] })");
  EXPECT_TRUE(refuses({"train.batch.size=1"}, "unknown key"));
  settings.markCompiledIn("data.labels");
  EXPECT_TRUE(refuses({"data.labels.road=3"}, "recompile"));
}

TEST_F(SettingsTest, RefusesBadAssignments) {
  for (const auto &[assignment, expected] : std::map<std::string, std::string>{
           {"optimizer.lr", "expected section.key=value"},
           {"optimizer.lr=", "expected a value"},
           {"optimizer.lr=-1", "a number of 0 or more"},
           {"optimizer.lr=nan", "a number of 0 or more"},
           {"optimizer.lr=1/0", "divides by zero"},
           {"optimizer.lr=1e999", "out of range"},
           {"train.batch=0", "an integer above 0"},
           {"train.batch=2**63", "too large"},
           {"train.bacth=1", "did you mean 'train.batch'"},
           {"train.lr=1", "did you mean 'optimizer.lr'"},
           {"train.batch=most", "an integer above 0, or auto"},
           {"log.mlflow.url=x", "did you mean 'uri'"},
           {"data.overflow=trunkate", "did you mean 'truncate'"},
           {"data.eval=1.5", "a fraction"},
           {"data.train=", "must be a path"},
           {"eval.every=0", "an interval"},
           {"eval.every=3 epocs", "did you mean 'epoch'"},
           {"schedule.warmup=1.5", "a decimal from 0 to 1"},
           {"train.seed=" + std::string(5000, '-') + "1", "nested too deeply"}})
    EXPECT_TRUE(refuses({assignment}, expected)) << assignment;
}
