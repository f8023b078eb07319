//===- OriginsDocument.cpp - What each launch computes, and why -----------===//

#include "passes/inspect/OriginsDocument.h"

#include "dialects/exec/ExecOps.h"
#include "dialects/model/Formulas.h"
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

static KernelValue describeOp(Operation *op) {
  KernelValue value{.op = op->getName().stripDialect().str(),
                    .formula = deriveFormula(op),
                    .isSum = isSummation(op),
                    .isMaximum = isa<Reduction>(op) && !isSummation(op)};
  if (auto window = op->getAttrOfType<IntegerAttr>("window"))
    value.window = window.getInt();
  return value;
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
    for (Value result : op.getResults()) {
      KernelValue value = describeOp(&op);
      value.operands = number(op.getOperands());
      value.position = position;
      value.place = addPlace(op.getLoc());
      add(result, std::move(value));
    }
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
