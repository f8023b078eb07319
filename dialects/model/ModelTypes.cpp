//===- ModelTypes.cpp - Tensors with named axes ---------------------------===//

#include "dialects/model/ModelTypes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace ftc::model;

#define GET_TYPEDEF_CLASSES
#include "dialects/model/ModelTypes.cpp.inc"

Axis Axis::fixed(MLIRContext *context, StringRef name, int64_t size) {
  return {.name = StringAttr::get(context, name), .size = size};
}

Axis Axis::dynamic(MLIRContext *context, StringRef name) {
  auto count = StringAttr::get(context, name);
  return {.name = count, .count = count};
}

Axis Axis::renamed(const Twine &newName) const {
  Axis axis = *this;
  axis.name = StringAttr::get(name.getContext(), newName);
  return axis;
}

int64_t ftc::model::volume(ArrayRef<Axis> axes) {
  int64_t product = 1;
  for (const Axis &axis : axes)
    product *= axis.size;
  return product;
}

Axes ftc::model::axesMissingFrom(NamedTensorType other, NamedTensorType type) {
  return Axes(llvm::make_filter_range(
      type.getAxes(), [&](const Axis &axis) { return !other.has(axis.name); }));
}

std::optional<unsigned> NamedTensorType::find(StringRef name) const {
  for (auto [position, axis] : llvm::enumerate(getAxes()))
    if (axis.name == name)
      return position;
  return std::nullopt;
}

Axis NamedTensorType::getAxis(StringRef name) const {
  return getAxes()[find(name).value()];
}

bool NamedTensorType::isLedBy(const Axis &axis) const {
  return getRank() > 0 && getAxes().front() == axis;
}

bool NamedTensorType::isDynamic() const {
  return llvm::any_of(getAxes(), std::mem_fn(&Axis::isDynamic));
}

bool NamedTensorType::isFloat() const {
  return isa<FloatType>(getElementType());
}

bool NamedTensorType::isHalf() const {
  return isa<BFloat16Type, Float16Type>(getElementType());
}

int64_t NamedTensorType::getNumElements() const { return volume(getAxes()); }

int64_t NamedTensorType::getNumBytes() const {
  // A boolean is stored in a byte.
  return getNumElements() *
         llvm::divideCeil(getElementType().getIntOrFloatBitWidth(), 8U);
}

NamedTensorType NamedTensorType::with(ArrayRef<Axis> axes) const {
  return get(axes, getElementType());
}

NamedTensorType NamedTensorType::with(Type elementType) const {
  return get(getAxes(), elementType);
}

NamedTensorType NamedTensorType::replacing(StringRef name,
                                           const Axis &axis) const {
  Axes axes(getAxes());
  axes[find(name).value()] = axis;
  return with(axes);
}

LogicalResult
NamedTensorType::verify(function_ref<InFlightDiagnostic()> emitError,
                        ArrayRef<Axis> axes, Type elementType) {
  if (!isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(elementType) &&
      !elementType.isInteger(32) && !elementType.isInteger(1))
    return emitError()
           << "the element type must be bf16, f16, f32, f64, i32 or i1";
  llvm::SmallDenseSet<StringAttr> names;
  for (const Axis &axis : axes) {
    if (!names.insert(axis.name).second)
      return emitError() << "axis " << axis.name << " appears twice";
    if (axis.size < (axis.isDynamic() ? 0 : 1))
      return emitError() << "axis " << axis.name << " is empty";
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

static ParseResult parseName(AsmParser &parser, StringAttr &name) {
  std::string text;
  if (parser.parseKeywordOrString(&text))
    return failure();
  name = parser.getBuilder().getStringAttr(text);
  return success();
}

static ParseResult parseAxis(AsmParser &parser, Axis &axis) {
  if (parseName(parser, axis.name) || parser.parseEqual())
    return failure();
  if (parser.parseOptionalQuestion())
    return parser.parseInteger(axis.size);
  axis.count = axis.name;
  OptionalParseResult bound = parser.parseOptionalInteger(axis.size);
  if (bound.has_value() && failed(*bound))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("of")) &&
      parseName(parser, axis.count))
    return failure();
  return failure(succeeded(parser.parseOptionalKeyword("from")) &&
                 parser.parseInteger(axis.start));
}

static void printAxis(AsmPrinter &printer, const Axis &axis) {
  printer.printKeywordOrString(axis.name);
  printer << (axis.isDynamic() ? "=?" : "=");
  if (axis.size)
    printer << axis.size;
  if (axis.isDynamic() && axis.count != axis.name) {
    printer << " of ";
    printer.printKeywordOrString(axis.count);
  }
  if (axis.start)
    printer << " from " << axis.start;
}

Type NamedTensorType::parse(AsmParser &parser) {
  SMLoc location = parser.getCurrentLocation();
  Axes axes;
  Type elementType;
  if (parser.parseLess() ||
      parser.parseCommaSeparatedList(
          AsmParser::Delimiter::Square,
          [&] { return parseAxis(parser, axes.emplace_back()); }) ||
      parser.parseComma() || parser.parseType(elementType) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<NamedTensorType>(location, parser.getContext(),
                                            ArrayRef(axes), elementType);
}

void NamedTensorType::print(AsmPrinter &printer) const {
  printer << "<[";
  llvm::interleaveComma(getAxes(), printer,
                        [&](const Axis &axis) { printAxis(printer, axis); });
  printer << "], " << getElementType() << ">";
}

namespace {
/// Names each type after its axes, so that a dump reads `!tokens_embed`.
struct TypeAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Type type, raw_ostream &os) const override {
    auto tensor = dyn_cast<NamedTensorType>(type);
    if (!tensor)
      return AliasResult::NoAlias;
    SmallVector<std::string> words;
    for (const Axis &axis : tensor.getAxes()) {
      std::string &word = words.emplace_back(axis.name.getValue());
      llvm::replace(word, '\'', '$');
    }
    if (words.empty())
      words.emplace_back("scalar");
    if (tensor.getElementType().isF64())
      words.emplace_back("double");
    else if (tensor.isHalf())
      words.emplace_back("half");
    else if (!tensor.isFloat())
      words.emplace_back(tensor.getElementType().isInteger(1) ? "bool" : "int");
    os << llvm::join(words, "_");
    return AliasResult::OverridableAlias;
  }
};
} // namespace

void ModelDialect::registerTypes() {
  addTypes<NamedTensorType>();
  addInterfaces<TypeAliases>();
}
