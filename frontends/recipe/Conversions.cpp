//===- Conversions.cpp - Objects as the types that are expected -----------===//

#include "frontends/recipe/Tracer.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

/// The keys that a value is computed from, if it needs nothing else.
static std::vector<std::string> findKeysBehind(Value value,
                                               const Settings &settings) {
  std::vector<std::string> keys;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size(); ++i) {
    Operation *op = sources[i].getDefiningOp();
    if (!op || !axesOf(sources[i]).empty())
      return {};
    if (auto read = dyn_cast<ReadOp>(op)) {
      StringRef key = read.getVariable();
      if (!key.consume_front("setting/") ||
          settings.getKey(key).type == KeyType::StepsOrFraction)
        return {};
      keys.push_back(key.str());
    } else if (op->getNumOperands() == 0 && !isa<ConstantOp>(op)) {
      return {};
    }
    sources.insert_range(op->getOperands());
  }
  return keys;
}

Constant Tracer::toConstant(const Object &object) const {
  if (std::optional<Constant> constant = object.constant())
    return *constant;
  if (!object.tensor())
    refuseAt(object.span, "expected a number or a string, found {}",
             object.describe());
  std::vector<std::string> keys = findKeysBehind(object.tensor(), settings);
  if (!keys.empty())
    throw KeysNeeded{std::move(keys)};
  refuseAt(object.span, "this must be known while compiling, but is {}{}",
           object.describe(),
           typeOf(object.tensor()).getElementType().isInteger(1)
               ? "; where(condition, a, b) chooses at run time"
               : "");
}

bool Tracer::toBool(const Object &object) const {
  if (object.isNone())
    return false;
  Constant constant = toConstant(object);
  if (!constant.as<bool>())
    refuseAt(object.span, "expected true or false, found {}", constant.str());
  return *constant.as<bool>();
}

double Tracer::toNumber(const Object &object) const {
  std::optional<double> number = toConstant(object).number();
  if (!number)
    refuseAt(object.span, "expected a number, found {}", object.describe());
  return *number;
}

int64_t Tracer::toInteger(const Object &object, int64_t least,
                          int64_t most) const {
  std::optional<int64_t> integer = toConstant(object).integer();
  if (!integer || integer < least || integer > most)
    refuseAt(object.span, "expected an integer from {} to {}, found {}", least,
             most, object.describe());
  return *integer;
}

std::string Tracer::toText(const Object &object) const {
  std::optional<std::string> text = toConstant(object).text();
  if (!text)
    refuseAt(object.span, "expected a string, found {}", object.describe());
  return *text;
}

const List &Tracer::toList(const Object &object) const {
  if (!object.as<List>())
    refuseAt(object.span, "expected a list, found {}", object.describe());
  return *object.as<List>();
}

Axis Tracer::toAxis(const Object &object) const {
  if (!object.as<Axis>())
    refuseAt(object.span, "expected an axis, found {}{}", object.describe(),
             object.constant() ? "; declare one with 'dim NAME = SIZE'" : "");
  return *object.as<Axis>();
}

Axes Tracer::toAxes(const Object &object) const {
  if (!object.as<List>())
    return {toAxis(object)};
  Axes axes;
  for (const Object &item : toList(object)) {
    llvm::append_range(axes, toAxes(item));
    checkRank(axes, object.span);
    for (const Axis &axis : axes)
      if (std::ranges::count(axes, axis.name, &Axis::name) > 1)
        refuseAt(object.span,
                 "the axis '{0}' appears twice; write {0}' for a second axis "
                 "of its size",
                 axis.name.str());
  }
  return axes;
}

Value Tracer::toTensor(const Object &object, Type elementType) {
  if (object.tensor())
    return b.cast(object.tensor(), elementType);
  std::optional<Constant> constant = object.constant();
  if (constant && constant->as<bool>())
    return b.constant(*constant->as<bool>(), elementType);
  if (!constant || !constant->number())
    refuseAt(object.span, "expected a tensor or a number, found {}{}",
             object.describe(),
             object.as<Axis>()    ? "; size(...) counts it"
             : object.as<Layer>() ? "; call it on its input"
                                  : "");
  return b.constant(*constant->number(), elementType);
}

Value Tracer::toTensor(const Object &object) {
  return object.tensor() ? object.tensor() : toTensor(object, b.getF64Type());
}

Value Tracer::toFloats(const Object &object) {
  return toTensor(object, floatTypeFor(object));
}

Value Tracer::conform(const Object &object, NamedTensorType type) {
  Value value = toTensor(object, type.getElementType());
  for (const Axis &axis : axesOf(value))
    if (!llvm::is_contained(type.getAxes(), axis))
      refuseAt(object.span, "expected {}, found {}",
               type.getRank() ? "a tensor " + describe(type.getAxes())
                              : "one number",
               object.describe());
  return b.broadcast(value, type.getAxes());
}

Type Tracer::floatTypeFor(ArrayRef<Object> operands) {
  for (const Object &operand : operands)
    if (Value value = operand.tensor())
      if (typeOf(value).getRank() || typeOf(value).getElementType().isF32())
        return precision;
  return b.getF64Type();
}

static bool runOverDifferentCounts(Value first, Value second) {
  for (const Axis &one : axesOf(first))
    for (const Axis &other : axesOf(second))
      if (one.isDynamic() && other.isDynamic() && one.count != other.count)
        return true;
  return false;
}

void Tracer::checkAxesAgree(ArrayRef<Object> operands, const Span &span) const {
  for (const Object &first : operands)
    for (const Object &second : operands) {
      if (!first.tensor() || !second.tensor())
        continue;
      if (runOverDifferentCounts(first.tensor(), second.tensor()))
        refuseAt(span,
                 "{} and {} don't line up, so each entry of one would meet all "
                 "of the other's; take(x, batch.rows, over tokens) goes from "
                 "tokens to rows, and sum_per_example(x) from rows to examples",
                 first.describe(), second.describe());
      NamedTensorType other = typeOf(second.tensor());
      for (const Axis &axis : axesOf(first.tensor()))
        if (other.has(axis.name) && other.getAxis(axis.name) != axis)
          refuseAt(span, "the axis '{}' has two sizes, in {} and in {}",
                   axis.name.str(), first.describe(), second.describe());
    }
}

} // namespace ftc::recipe
