//===- RenderMain.cpp - The Jinja interpreter, for pytest -----------------===//
//
// Each line of standard input is JSON with a `template` and its `variables`.
// For each it prints the `text` and the `data` in it, which came from
// variables, or else an `error`.
//
//===----------------------------------------------------------------------===//

#include "formats/jinja/Template.h"
#include "support/Error.h"

#include <iostream>

using namespace ftc;

static Json renderRequest(const Json &request) {
  jinja::Variables variables;
  for (const auto &[name, value] : request.at("variables").items())
    variables[name] = jinja::Value::fromJson(value, {1});
  std::tm now = {.tm_mday = 3, .tm_mon = 1, .tm_year = 101};
  jinja::Text text =
      jinja::Template(request.at("template").get<std::string>(), "test.jinja")
          .render(variables, now);
  Json data = Json::array();
  for (const jinja::Text::Run &run : text.runs())
    if (run.origin.source != 0)
      data.push_back(text.bytes().substr(run.begin, run.end - run.begin));
  return {{"text", text.bytes()}, {"data", data}};
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << renderRequest(Json::parse(line)) << '\n';
    } catch (const InputError &error) {
      std::cout << Json{{"error", error.what()}} << '\n';
    }
  }
}
