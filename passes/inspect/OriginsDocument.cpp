//===- OriginsDocument.cpp - What each launch computes, and why -----------===//

#include "passes/inspect/OriginsDocument.h"

#include "dialects/exec/ExecOps.h"
#include "dialects/model/Locations.h"
#include "passes/Utilities.h"

using namespace mlir;
using namespace ftc::exec;
using namespace ftc::model;

namespace ftc {

namespace {
/// A JSON array that holds each entry once.
struct UniqueEntries {
  size_t add(Json entry) {
    auto [found, isNew] = numbers.try_emplace(entry.dump(), entries.size());
    if (isNew)
      entries.push_back(std::move(entry));
    return found->second;
  }

  Json entries = Json::array();
  llvm::StringMap<size_t> numbers;
};

struct OriginsWriter {
  size_t addPlace(Location location) {
    return places.add({{"name", getRecipeName(location).str()},
                       {"line", describeLine(location)}});
  }
  size_t addSite(Location location);
  size_t addType(Value value, KernelOp kernel);
  Json describeBody(KernelOp kernel);

  UniqueEntries places, sites, types;
  DenseMap<Location, size_t> siteNumbers;
};
} // namespace

size_t OriginsWriter::addSite(Location location) {
  auto [found, isNew] = siteNumbers.try_emplace(location);
  if (!isNew)
    return found->second;
  auto list = dyn_cast<FusedLoc>(location);
  Json site = Json::array({addPlace(location)});
  if (list && !list.getLocations().empty())
    for (Location place : list.getLocations().drop_front())
      site.push_back(addPlace(place));
  return found->second = sites.add(std::move(site));
}

size_t OriginsWriter::addType(Value value, KernelOp kernel) {
  ArrayAttr counts = kernel.getCounts();
  Json axes = Json::array();
  for (const Axis &axis : axesOf(value))
    axes.push_back(Json::array(
        {axis.name.str(), axis.size,
         axis.isDynamic() ? llvm::find(counts, axis.count) - counts.begin()
                          : -1}));
  return types.add(
      {{"dtype", spell(typeOf(value).getElementType())}, {"axes", axes}});
}

static Json describeOpAttributes(Operation *op) {
  Json json = Json::object();
  if (auto compare = dyn_cast<CompareOp>(op))
    return {{"predicate", stringifyPredicate(compare.getPredicate()).str()}};
  for (NamedAttribute attribute : op->getAttrDictionary()) {
    std::string name = attribute.getName().str();
    if (auto text = dyn_cast<StringAttr>(attribute.getValue()))
      json[name] = text.str();
    else if (auto integer = dyn_cast<IntegerAttr>(attribute.getValue()))
      json[name] = integer.getValue().getSExtValue();
    // As text, since JSON has no infinity.
    else if (auto number = dyn_cast<FloatAttr>(attribute.getValue()))
      json[name] = std::format("{}", number.getValueAsDouble());
  }
  return json;
}

Json OriginsWriter::describeBody(KernelOp kernel) {
  Json values = Json::array();
  DenseMap<Value, size_t> numbers;
  auto number = [&](ValueRange some) {
    Json list = Json::array();
    for (Value value : some)
      list.push_back(numbers.at(value));
    return list;
  };
  auto add = [&](Value value, Json json) {
    numbers[value] = values.size();
    json["type"] = addType(value, kernel);
    values.push_back(std::move(json));
  };
  for (Value input : kernel.getBody()->getArguments())
    add(input, {{"op", "input"}});
  for (auto [position, op] :
       llvm::enumerate(kernel.getBody()->without_terminator())) {
    Json json{{"op", op.getName().stripDialect().str()},
              {"operands", number(op.getOperands())},
              {"position", position},
              {"place", addPlace(op.getLoc())}};
    if (Json attributes = describeOpAttributes(&op); !attributes.empty())
      json["attributes"] = std::move(attributes);
    for (Value result : op.getResults())
      add(result, json);
  }
  return {{"values", values}, {"results", number(kernel.getYielded())}};
}

Json describeOrigins(ModuleOp module) {
  OriginsWriter writer;
  Json bodies = Json::array(), functions = Json::object();
  for (KernelOp kernel : module.getOps<KernelOp>())
    bodies.push_back(writer.describeBody(kernel));
  for (ProgramOp program : module.getOps<ProgramOp>()) {
    Json &sites = functions[program.getSymName().str()] = Json::array();
    for (Operation &op : *program.getBody())
      sites.push_back(writer.addSite(op.getLoc()));
  }
  return {{"places", writer.places.entries},
          {"sites", writer.sites.entries},
          {"types", writer.types.entries},
          {"bodies", bodies},
          {"functions", functions}};
}

} // namespace ftc
