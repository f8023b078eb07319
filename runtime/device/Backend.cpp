//===- Backend.cpp - How a trainer gets its one kind of device ------------===//

#include "runtime/device/Backend.h"

#include "support/Error.h"

#include <charconv>

using namespace ftc;

DeviceName DeviceName::parse(std::string_view text) {
  if (text == "cpu" || text == "cuda")
    return {std::string(text)};
  if (std::string_view prefix = "cuda:"; text.starts_with(prefix)) {
    int ordinal = -1;
    const char *end = text.data() + text.size();
    if (std::from_chars(text.data() + prefix.size(), end, ordinal).ptr == end &&
        ordinal >= 0)
      return {"cuda", ordinal};
  }
  refuse("--device {}: expected cpu, cuda, or a numbered GPU such as cuda:1",
         text);
}
