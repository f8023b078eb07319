//===- TokenizeMain.cpp - The tokenizer and the hub client, for pytest ----===//
//
//   ftc-tokenize encode SOURCE       special tokens are recognized
//   ftc-tokenize encode-plain SOURCE special tokens stay text
//   ftc-tokenize find SOURCE FILE... prints each file's path, or null
//   ftc-tokenize require SOURCE FILE...
//
// To encode, it reads a JSON string from each line of standard input. It prints
// a line about the tokenizer, then a line of ids and their decoding for each.
//
//===----------------------------------------------------------------------===//

#include "formats/hub/Hub.h"
#include "formats/tokenizer/Tokenizer.h"
#include "support/Error.h"
#include "support/Json.h"

#include <iostream>

using namespace ftc;

static void encodeLines(const Tokenizer &tokenizer, SpecialTokens special) {
  Json about = {{"leading", tokenizer.leadingIds()},
                {"eos", tokenizer.eosId().value_or(-1)},
                {"size", tokenizer.size()},
                {"files", Json::array()}};
  for (const std::filesystem::path &file : tokenizer.files())
    about["files"].push_back(file.filename().string());
  std::cout << about << '\n';
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<TokenId> ids =
        tokenizer.encode(parseJson(line, "input").get<std::string>(), special);
    std::cout << Json{{"ids", ids}, {"text", tokenizer.decode(ids)}} << '\n';
  }
}

static void runCommand(const std::vector<std::string> &arguments) {
  const std::string &command = arguments.at(0);
  ModelSource source(arguments.at(1));
  if (command.starts_with("encode"))
    return encodeLines(Tokenizer::load(source),
                       command == "encode" ? SpecialTokens::Recognize
                                           : SpecialTokens::KeepAsText);
  for (const std::string &file : std::span(arguments).subspan(2)) {
    auto path = command == "find" ? source.find(file) : source.require(file);
    std::cout << (path ? Json(path->string()) : Json()) << '\n';
  }
}

int main(int argc, char **argv) {
  try {
    runCommand({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const InputError *>(&error) ? 2 : 1;
  }
}
