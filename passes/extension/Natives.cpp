//===- Natives.cpp - The functions that ftc/Patterns.pdll declares --------===//

#include "passes/extension/Natives.h"

#include "passes/Utilities.h"

#include "mlir/Dialect/PDL/IR/PDLOps.h"

using namespace mlir;
using namespace ftc::model;

namespace {
/// One call of a native function. An argument of the wrong kind is a problem.
struct NativeCall {
  PatternRewriter &rewriter;
  ArrayRef<PDLValue> arguments;
  StringRef name, hook;
  std::string &problem;

  void complain(const Twine &text) const {
    problem = (name + " " + text).str();
  }

  Value getValue(unsigned index) const {
    return arguments[index].cast<Value>();
  }

  NamedTensorType getType(unsigned index) const {
    if (auto type = dyn_cast<NamedTensorType>(getValue(index).getType()))
      return type;
    complain("needs a tensor");
    return NamedTensorType::get({}, rewriter.getF32Type());
  }

  template <typename AttrT>
  AttrT findAttribute(unsigned index) const {
    return dyn_cast_if_present<AttrT>(arguments[index].cast<Attribute>());
  }

  double getNumber(unsigned index) const {
    if (auto whole = findAttribute<IntegerAttr>(index))
      return whole.getValue().signedRoundToDouble();
    if (auto real = findAttribute<FloatAttr>(index))
      return real.getValueAsDouble();
    complain(R"(needs a number, as in attr<"0.5">)");
    return 0;
  }

  StringRef getAxisName(unsigned index) const {
    if (auto text = findAttribute<StringAttr>(index))
      return text;
    complain(R"(needs the name of an axis, as in attr<"\"embed\"">)");
    return "";
  }

  Type getElementType(unsigned index) const {
    auto type = findAttribute<TypeAttr>(index);
    if (type && (isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(
                     type.getValue()) ||
                 type.getValue().isSignlessInteger(1) ||
                 type.getValue().isSignlessInteger(32)))
      return type.getValue();
    complain(R"(needs f16, bf16, f32, f64, i1 or i32, as in attr<"f32">)");
    return rewriter.getF32Type();
  }

  SmallVector<int64_t> getIntegers(unsigned index) const {
    auto list = findAttribute<ArrayAttr>(index);
    if (list && llvm::all_of(list, llvm::IsaPred<IntegerAttr>))
      return llvm::map_to_vector(
          list.getAsValueRange<IntegerAttr>(),
          [](const APInt &number) { return number.getSExtValue(); });
    complain(R"(needs a list of integers, as in attr<"[0, 1]">)");
    return {};
  }
};

struct NativeConstraint {
  StringRef name;
  /// A letter for each argument: an op, a value or an attribute.
  StringRef arguments;
  bool (*holds)(const NativeCall &);
};

struct NativeRewrite {
  StringRef name;
  StringRef arguments;
  /// A value or a type.
  StringRef result;
  PDLValue (*build)(const NativeCall &);
};
} // namespace

static bool matchesShape(const NativeCall &call) {
  ArrayRef<Axis> axes = call.getType(0).getAxes();
  SmallVector<int64_t> lengths = call.getIntegers(1);
  return std::ranges::equal(
      axes, lengths, [](const Axis &axis, int64_t length) {
        return length == -1 || (!axis.isDynamic() && axis.size == length);
      });
}

static bool hasAxesWithin(const NativeCall &call) {
  return llvm::all_of(call.getType(0).getAxes(), [&](const Axis &axis) {
    return llvm::is_contained(call.getType(1).getAxes(), axis);
  });
}

static const std::array<NativeConstraint, 9> nativeConstraints{{
    {"BeforeDifferentiate", "o",
     [](const NativeCall &call) {
       return call.hook == "before-differentiate";
     }},
    {"AfterDifferentiate", "o",
     [](const NativeCall &call) { return call.hook == "after-differentiate"; }},
    {"BeforeFuse", "o",
     [](const NativeCall &call) { return call.hook == "before-fuse"; }},
    {"HasOneUse", "v",
     [](const NativeCall &call) { return call.getValue(0).hasOneUse(); }},
    {"IsConstant", "va",
     [](const NativeCall &call) {
       return constantValue(call.getValue(0)) == call.getNumber(1);
     }},
    {"HasElementType", "va",
     [](const NativeCall &call) {
       return call.getType(0).getElementType() == call.getElementType(1);
     }},
    {"HasAxis", "va",
     [](const NativeCall &call) {
       return call.getType(0).has(call.getAxisName(1));
     }},
    {"HasShape", "va", matchesShape},
    {"AxesWithin", "vv", hasAxesWithin},
}};

static PDLValue buildNativeConstant(const NativeCall &call) {
  ftc::model::Builder b(call.getValue(1).getLoc(), call.rewriter);
  return b.constant(call.getNumber(0), call.getType(1).getElementType());
}

/// The type of the first argument with other axes, which must be distinct.
static PDLValue withDistinctAxes(const NativeCall &call, ArrayRef<Axis> axes) {
  DenseSet<StringAttr> names;
  for (const Axis &axis : axes)
    if (!names.insert(axis.name).second) {
      call.complain("would give two axes called " + axis.name.getValue());
      return call.getType(0);
    }
  return call.getType(0).with(axes);
}

static PDLValue joinOperandAxes(const NativeCall &call) {
  return withDistinctAxes(
      call, ftc::model::Builder::joinAxes(call.getType(0).getAxes(),
                                          call.getType(1).getAxes()));
}

static PDLValue dropSharedAxes(const NativeCall &call) {
  Axes axes = axesMissingFrom(call.getType(1), call.getType(0));
  axes.append(axesMissingFrom(call.getType(0), call.getType(1)));
  std::ranges::stable_partition(axes, &Axis::isDynamic);
  return call.getType(0).with(axes);
}

static PDLValue dropNamedAxis(const NativeCall &call) {
  NamedTensorType type = call.getType(0);
  StringRef name = call.getAxisName(1);
  if (!name.empty() && !type.has(name))
    call.complain("finds no axis " + name + " in " + ftc::spell(type));
  Axes axes(type.getAxes());
  llvm::erase_if(axes, [&](const Axis &axis) { return axis.name == name; });
  return type.with(axes);
}

static PDLValue keepAxesAtPlaces(const NativeCall &call) {
  NamedTensorType type = call.getType(0);
  Axes axes;
  for (int64_t place : call.getIntegers(1))
    if (place >= 0 && place < type.getRank())
      axes.push_back(type.getAxes()[place]);
    else
      call.complain("finds no axis at place " + Twine(place) + " of " +
                    ftc::spell(type));
  return withDistinctAxes(call, axes);
}

static const std::array<NativeRewrite, 7> nativeRewrites{{
    {"Constant", "av", "v", buildNativeConstant},
    {"TypeOf", "v", "t",
     [](const NativeCall &call) -> PDLValue { return call.getType(0); }},
    {"JoinAxes", "vv", "t", joinOperandAxes},
    {"DropSharedAxes", "vv", "t", dropSharedAxes},
    {"DropAxis", "va", "t", dropNamedAxis},
    {"KeepAxes", "va", "t", keepAxesAtPlaces},
    {"WithElementType", "va", "t",
     [](const NativeCall &call) -> PDLValue {
       return call.getType(0).with(call.getElementType(1));
     }},
}};

static std::string abbreviateKinds(TypeRange types) {
  std::string letters;
  for (Type type : types)
    letters += isa<pdl::OperationType>(type)   ? 'o'
               : isa<pdl::ValueType>(type)     ? 'v'
               : isa<pdl::AttributeType>(type) ? 'a'
               : isa<pdl::TypeType>(type)      ? 't'
                                               : '?';
  return letters;
}

bool ftc::isKnownNative(Operation *call) {
  StringRef name = call->getAttrOfType<StringAttr>("name");
  std::string arguments = abbreviateKinds(call->getOperandTypes());
  std::string result = abbreviateKinds(call->getResultTypes());
  if (isa<pdl::ApplyNativeConstraintOp>(call))
    return llvm::any_of(nativeConstraints, [&](const NativeConstraint &native) {
      return native.name == name && native.arguments == arguments &&
             result.empty();
    });
  return llvm::any_of(nativeRewrites, [&](const NativeRewrite &native) {
    return native.name == name && native.arguments == arguments &&
           native.result == result;
  });
}

void ftc::registerNatives(PDLPatternModule &patterns, StringRef hook,
                          std::string &problem) {
  for (const NativeConstraint &native : nativeConstraints)
    patterns.registerConstraintFunction(
        native.name,
        [&native, hook, &problem](PatternRewriter &rewriter, PDLResultList &,
                                  ArrayRef<PDLValue> arguments) {
          return success(
              !llvm::any_of(arguments, std::logical_not<>()) &&
              native.holds({rewriter, arguments, native.name, hook, problem}));
        });
  for (const NativeRewrite &native : nativeRewrites)
    patterns.registerRewriteFunction(
        native.name, [&native, hook, &problem](PatternRewriter &rewriter,
                                               PDLResultList &results,
                                               ArrayRef<PDLValue> arguments) {
          PDLValue result =
              native.build({rewriter, arguments, native.name, hook, problem});
          if (result.isa<Value>())
            results.push_back(result.cast<Value>());
          else
            results.push_back(result.cast<Type>());
          return success();
        });
}
