//===- NamesTest.cpp - Suggestions, globs and model names -----------------===//

#include "formats/hub/Hub.h"
#include "support/Glob.h"
#include "support/Suggest.h"
#include "test/support/Scratch.h"

using namespace ftc;

TEST(Suggest, OffersOnlyNearNames) {
  std::vector<std::string> names = {"lr", "epochs", "warmup", "weight_decay"};
  EXPECT_EQ(nearestName("epohcs", names), "epochs");
  EXPECT_EQ(nearestName("LR", names), "lr");
  EXPECT_EQ(nearestName("warmup_steps", names), "warmup");
  EXPECT_EQ(nearestName("momentum", names), std::nullopt);
  EXPECT_EQ(nearestName("x", {"y"}), std::nullopt);
}

TEST(Glob, MatchesWholeNames) {
  EXPECT_TRUE(matchesGlob("*.bias", "h.0.attn.bias"));
  EXPECT_TRUE(matchesGlob("h.[0-3].*", "h.2.mlp.weight"));
  EXPECT_FALSE(matchesGlob("h.?.*", "h.10.mlp.weight"));
  EXPECT_FALSE(matchesGlob("attn", "h.0.attn.bias"));
}

TEST(ModelSource, TellsHubIdsFromPaths) {
  for (const char *id : {"gpt2", "Qwen/Qwen2.5-0.5B", "a/b@refs/pr/1"})
    EXPECT_TRUE(isHubId(id)) << id;
  for (const char *path : {"", "./a", "../a", "/a", "a/", "a/b/c", "a b", "a@"})
    EXPECT_FALSE(isHubId(path)) << path;
}

TEST(ModelSource, ReadsAFolder) {
  Scratch scratch;
  std::filesystem::path config = scratch.write("config.json", "{}");
  ModelSource source(scratch.folder);
  EXPECT_EQ(source.find("config.json"), config);
  EXPECT_EQ(source.find("vocab.json"), std::nullopt);
  EXPECT_REFUSED(source.require("vocab.json"), "has no vocab.json");
  EXPECT_REFUSED(ModelSource{config}, "give the folder");
  EXPECT_REFUSED(ModelSource{scratch.folder / "typo"}, "neither a folder");
}
