//===- FilesTest.cpp - Reading and writing files, JSON and hashes ---------===//

#include "support/Files.h"

#include "support/Hash.h"
#include "support/Json.h"
#include "test/support/Scratch.h"

using namespace ftc;
using namespace std::string_view_literals;

TEST(Files, TextIsTheSameHoweverItWasSaved) {
  Scratch scratch;
  for (std::string_view saved :
       {"a\n\U0001F600\n"sv, "\uFEFFa\r\n\U0001F600\r\n"sv, "a\r\U0001F600\r"sv,
        "\xFF\xFE\x61\0\r\0\n\0\x3D\xD8\0\xDE\n\0"sv,
        "\xFE\xFF\0a\0\n\xD8\x3D\xDE\0\0\n"sv, "a\0\n\0\x3D\xD8\0\xDE\n\0"sv})
    EXPECT_EQ(readText(scratch.write("f", saved)), "a\n\U0001F600\n");
  EXPECT_EQ(readText(scratch.write("f", "\n\nlast")), "\n\nlast");
  EXPECT_EQ(readText(scratch.write("f", "")), "");
}

TEST(Files, UnreadableInputIsRefused) {
  Scratch scratch;
  EXPECT_REFUSED(readText(scratch.folder / "absent"), "No such file");
  EXPECT_REFUSED(readText(scratch.folder), "is a folder");
  EXPECT_REFUSED(readText(scratch.write("f", "\xFF\xFE\n\0\x3D\xD8"sv)),
                 "f:2: is not text in UTF-16");
}

TEST(Files, FindsInvalidUtf8) {
  EXPECT_EQ(findInvalidUtf8("a\u00e9\U0010FFFF"), std::string::npos);
  for (std::string_view bad : {"a\xE9", "a\xC0\x80", "a\xED\xA0\x80", "a\x80"})
    EXPECT_EQ(findInvalidUtf8(bad), 1u);
}

TEST(Files, ReplacingLeavesOneWholeFile) {
  Scratch scratch;
  std::filesystem::path path = scratch.write("f", "the old contents");
  MappedFile old(path);
  replaceFile(path, "new");
  old.release(old.bytes().substr(4));
  EXPECT_EQ(old.bytes(), "the old contents");
  EXPECT_EQ(readBytes(path), "new");

  createFolders(scratch.folder / "taken/inside");
  EXPECT_THROW(replaceFile(scratch.folder / "taken", "x"), std::runtime_error);
  EXPECT_EQ(
      std::distance(std::filesystem::directory_iterator(scratch.folder), {}),
      2);
}

TEST(Files, AFullDiskIsAFailure) {
  EXPECT_THROW(writeFile("/dev/full", "x"), std::runtime_error);
}

TEST(Json, ErrorsNameThePlace) {
  EXPECT_REFUSED(parseJson("{\n  \"a\": NaN}", "f"), "f:2:8: invalid JSON");
  EXPECT_REFUSED(parseJson("[?]", "f", 7, 10), "f:7:11:");
  EXPECT_REFUSED(parseJson("\"caf\xE9\"", "f"), "f:1:5: the byte 0xE9");
  EXPECT_REFUSED(parseJson("1e999", "f"), "f:1: invalid JSON");
  EXPECT_REFUSED(parseJson("{}\0{}"sv, "f"), "zero byte");
  EXPECT_REFUSED(parseJson("", "f"), "f: is empty");
}

TEST(Json, NestingIsBoundedOutsideStrings) {
  std::string brackets(100000, '[');
  EXPECT_REFUSED(parseJson(brackets, "f"), "nested more than");
  EXPECT_EQ(parseJson("\"\\\"" + brackets + '"', "f"), '"' + brackets);
}

TEST(Hash, FilesAndStreamsHashAsTheirBytes) {
  EXPECT_EQ(hashBytes(""), "99aa06d3014798d86001c324468d497f");
  std::string bytes(5 << 20, 'x');
  bytes.back() = 'y';
  Hasher hasher;
  hasher.update(bytes.substr(0, 7));
  hasher.update(bytes.substr(7));
  EXPECT_EQ(hasher.hex(), hashBytes(bytes));
  EXPECT_EQ(hashFile(Scratch().write("f", bytes)), hashBytes(bytes));
}

TEST(Hash, MixIsSplitMix64) {
  EXPECT_EQ(mix({0}), 0xe220a8397b1dcdafu);
  EXPECT_NE(mix({1, 2}), mix({2, 1}));
}
