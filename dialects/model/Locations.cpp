//===- Locations.cpp - The recipe's name and line for an op ---------------===//

#include "dialects/model/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace ftc::model {

static Location getOwnLocation(Location location) {
  auto list = dyn_cast<FusedLoc>(location);
  return list && !list.getLocations().empty()
             ? getOwnLocation(list.getLocations().front())
             : location;
}

static Location dropRecipeName(Location location) {
  location = getOwnLocation(location);
  auto named = dyn_cast<NameLoc>(location);
  return named ? named.getChildLoc() : location;
}

StringRef getRecipeName(Location location) {
  auto named = dyn_cast<NameLoc>(getOwnLocation(location));
  return named ? named.getName().getValue() : "";
}

Location withRecipeName(Location location, const Twine &name) {
  auto text = StringAttr::get(location.getContext(), name);
  location = dropRecipeName(location);
  return text.empty() ? location : NameLoc::get(text, location);
}

std::string describeLine(Location location) {
  if (auto call = dyn_cast<CallSiteLoc>(dropRecipeName(location)))
    return describeLine(call.getCallee()) + " from " +
           describeLine(call.getCaller());
  auto line = location->findInstanceOf<FileLineColLoc>();
  if (!line)
    return "";
  // A file's name may hold anything, and this goes into comments and JSON.
  std::string file = llvm::sys::path::filename(line.getFilename()).str();
  std::ranges::replace_if(file, [](unsigned char c) { return c < ' '; }, '?');
  return (llvm::json::isUTF8(file) ? file : llvm::json::fixUTF8(file)) + ":" +
         std::to_string(line.getLine());
}

std::string describePlace(Location location) {
  StringRef name = getRecipeName(location);
  return (name.empty() ? "" : name.str() + " at ") + describeLine(location);
}

} // namespace ftc::model
