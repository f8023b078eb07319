//===- Object.h - The values of the language ------------------------------===//

#ifndef FTC_FRONTENDS_RECIPE_OBJECT_H
#define FTC_FRONTENDS_RECIPE_OBJECT_H

#include "dialects/model/ModelTypes.h"
#include "frontends/recipe/Ast.h"

#include <map>

namespace ftc::recipe {

using model::Axes;
using model::Axis;

struct Object;
using List = std::vector<Object>;
using Map = std::map<std::string, Object, std::less<>>;

/// `a -> b`.
struct Arrow {
  /// Exactly two.
  List ends;
};

/// What `use` declares, or a path through such layers to a parameter.
struct Layer {
  std::string path;
  /// Null for a mere path.
  const Definition *definition = nullptr;
  /// The arguments given so far.
  Map arguments;
  bool isRepeated = false;
  /// For the recipe's model: the section, which is its true caller.
  Span chosenAt;
};

struct Batch {};

struct Object {
  /// A constant here is never a list.
  std::variant<Constant, mlir::Value, Axis, List, Map, Arrow, Layer, Batch>
      value;
  /// The expression that gave it last, for messages.
  Span span;

  static Object from(const Constant &constant, const Span &span = {});
  static Object from(llvm::ArrayRef<Axis> axes);
  static Object none() { return {Constant{Word{"none"}}}; }

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&value);
  }
  /// Null unless it is a tensor.
  mlir::Value tensor() const;
  /// A constant, or the size of a static axis.
  std::optional<Constant> constant() const;
  bool isNone() const;
  /// As a message names it.
  std::string describe() const;
};

std::string describe(const Axis &axis);
std::string describe(llvm::ArrayRef<Axis> axes);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_OBJECT_H
