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
struct OriginsWriter {
  size_t addPlace(Location location);
  size_t addSite(Location location);
  KernelBody describeBody(KernelOp kernel);

  PlanOrigins origins;
  std::map<std::pair<std::string, std::string>, size_t> placeNumbers;
  std::map<std::vector<size_t>, size_t> siteNumbers;
  DenseMap<Location, size_t> siteOfLocation;
};
} // namespace

size_t OriginsWriter::addPlace(Location location) {
  RecipePlace place{getRecipeName(location).str(), describeLine(location)};
  auto [found, isNew] =
      placeNumbers.try_emplace({place.name, place.line}, origins.places.size());
  if (isNew)
    origins.places.push_back(place);
  return found->second;
}

size_t OriginsWriter::addSite(Location location) {
  if (auto known = siteOfLocation.find(location); known != siteOfLocation.end())
    return known->second;
  auto list = dyn_cast<FusedLoc>(location);
  std::vector<size_t> site{addPlace(location)};
  if (list && !list.getLocations().empty())
    for (Location place : list.getLocations().drop_front())
      site.push_back(addPlace(place));
  auto [found, isNew] = siteNumbers.try_emplace(site, origins.sites.size());
  if (isNew)
    origins.sites.push_back(site);
  return siteOfLocation[location] = found->second;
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

KernelBody OriginsWriter::describeBody(KernelOp kernel) {
  KernelBody body;
  DenseMap<Value, size_t> numbers;
  auto number = [&](ValueRange some) {
    std::vector<size_t> list;
    for (Value value : some)
      list.push_back(numbers.at(value));
    return list;
  };
  auto add = [&](Value value, KernelValue entry) {
    ArrayAttr counts = kernel.getCounts();
    entry.dtype = spell(typeOf(value).getElementType());
    for (const Axis &axis : axesOf(value))
      entry.axes.push_back(
          {axis.name.str(), axis.size,
           axis.isDynamic()
               ? int(llvm::find(counts, axis.count) - counts.begin())
               : -1});
    numbers[value] = body.values.size();
    body.values.push_back(std::move(entry));
  };
  for (Value input : kernel.getBody()->getArguments())
    add(input, {.op = "input"});
  for (auto [position, op] :
       llvm::enumerate(kernel.getBody()->without_terminator()))
    for (Value result : op.getResults())
      add(result, {.op = op.getName().stripDialect().str(),
                   .operands = number(op.getOperands()),
                   .attributes = describeOpAttributes(&op),
                   .position = position,
                   .place = addPlace(op.getLoc())});
  body.results = number(kernel.getYielded());
  return body;
}

PlanOrigins describeOrigins(ModuleOp module) {
  OriginsWriter writer;
  for (KernelOp kernel : module.getOps<KernelOp>())
    writer.origins.bodies.push_back(writer.describeBody(kernel));
  for (ProgramOp program : module.getOps<ProgramOp>()) {
    auto &sites = writer.origins.functions[program.getSymName().str()];
    for (Operation &op : *program.getBody())
      sites.push_back(writer.addSite(op.getLoc()));
  }
  return std::move(writer.origins);
}

} // namespace ftc
