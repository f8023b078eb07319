//===- Primitives.h - The functions and operators that are built in -------===//

#ifndef FTC_FRONTENDS_RECIPE_PRIMITIVES_H
#define FTC_FRONTENDS_RECIPE_PRIMITIVES_H

#include "frontends/recipe/Tracer.h"

namespace ftc::recipe {

/// One call of a primitive, with every argument of its signature bound.
struct Call {
  Tracer &tracer;
  model::Builder &b;
  Map arguments;
  Span span;
  const Signature &signature;

  const Object &operator[](const std::string &name) const {
    return arguments.at(name);
  }
  /// The axes that `axes` names, each of which `x` must have.
  Axes axesIn(mlir::Value x, const Object &axes) const;
  Axis axisIn(mlir::Value x, const Object &axis) const;
  /// The axes of `x` that the argument `axes` names, or all of them.
  Axes reducedAxes(mlir::Value x) const;
  /// An argument that must be a tensor of integers with one axis.
  mlir::Value indices(const std::string &name) const;
  /// Refuses axes whose length changes with each micro-batch.
  void requireStatic(llvm::ArrayRef<Axis> axes, const Span &where) const;
};

struct Primitive {
  using Body = Object (*)(const Call &);

  Primitive(std::string name, const char *arguments, Body body,
            const char *summary)
      : name(std::move(name)), arguments(arguments), summary(summary),
        signature(parseSignature(arguments)), body(body) {}

  Object run(Tracer &tracer, Map given, const Span &span) const;

  std::string name;
  /// As the reference shows them.
  const char *arguments, *summary;
  Signature signature;
  Body body;
};

const std::vector<Primitive> &getPrimitives();
const Primitive *findPrimitive(std::string_view name);
std::vector<std::string> getPrimitiveNames();

/// The ops whose entries in ModelOps.td make them primitives.
std::vector<Primitive> getOpPrimitives();
std::vector<Primitive> getPointwisePrimitives();
std::vector<Primitive> getAxisPrimitives();
std::vector<Primitive> getImagePrimitives();

/// Applies the operator of `expr` where an operand is a tensor.
Object applyTensorOperator(Tracer &tracer, const Expr &expr,
                           const List &operands);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_PRIMITIVES_H
