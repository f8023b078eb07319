//===- TokenizerTest.cpp - What has no counterpart in `tokenizers` --------===//

#include "formats/tokenizer/Tokenizer.h"

#include "formats/hub/Hub.h"
#include "support/Regex.h"
#include "test/support/Scratch.h"

using namespace ftc;
using TokenIds = std::vector<TokenId>;

TEST(Tokenizer, BytesAreTheirOwnIds) {
  Tokenizer bytes = Tokenizer::bytes();
  EXPECT_EQ(bytes.encode(" a\n\u00e9"), (TokenIds{32, 97, 10, 0xC3, 0xA9}));
  EXPECT_EQ(bytes.encode("<|endoftext|>").size(), 13u);
  EXPECT_EQ(bytes.eosId(), 256);
  EXPECT_EQ(bytes.size(), 257u);
  EXPECT_TRUE(bytes.leadingIds().empty());
  EXPECT_EQ(bytes.decode(TokenIds{0xE4, 0xBD, 97, 256, 999}),
            "\uFFFDa<|endoftext|>");
  EXPECT_REFUSED(bytes.encode("a\xFF"), "not valid UTF-8");
}

TEST(Tokenizer, MergesAVeryLongWordInEitherForm) {
  Scratch scratch;
  for (std::string merges :
       {R"("a a", "aa aa")", R"(["a","a"], ["aa","aa"])"}) {
    scratch.write(
        "tokenizer.json",
        R"({"model": {"vocab": {"a": 0, "aa": 1, "aaaa": 2}, "merges": [)" +
            merges + "]}}");
    TokenIds expected(100000, 2);
    expected.insert(expected.end(), {1, 0});
    EXPECT_EQ(Tokenizer::load(ModelSource(scratch.folder))
                  .encode(std::string(400003, 'a')),
              expected);
  }
}

TEST(Regex, CapturesTheFirstGroupOrTheMatch) {
  EXPECT_EQ(Regex("id=(\\d+)", "test").capture("an id=42."), "42");
  EXPECT_EQ(Regex("\\d+", "test").capture("an id=42."), "42");
  EXPECT_EQ(Regex("\\d+", "test").capture("none"), std::nullopt);
  EXPECT_EQ(Regex::literal("a.(").replaceAll("a.(ab(", "_"), "_ab(");
}
