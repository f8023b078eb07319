//===- Object.h - The values of the language ------------------------------===//

#ifndef FTC_FRONTENDS_RECIPE_OBJECT_H
#define FTC_FRONTENDS_RECIPE_OBJECT_H

#include "dialects/model/ModelTypes.h"
#include "frontends/recipe/Ast.h"

#include <map>
#include <utility>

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

/// A constant here is never a list or a map.
using Contents =
    std::variant<Constant, mlir::Value, Axis, List, Map, Arrow, Layer, Batch>;

/// Counts the memory of an object and of each copy of it, for Limits.cpp.
class Tally {
public:
  explicit Tally(const Contents &contents);
  Tally(const Tally &other) : depth(other.depth) { claim(other.bytes); }
  Tally(Tally &&other) noexcept
      : depth(other.depth), bytes(std::exchange(other.bytes, 0)) {}
  Tally &operator=(Tally other) noexcept {
    depth = other.depth;
    std::swap(bytes, other.bytes);
    return *this;
  }
  ~Tally() { heldBytes -= bytes; }

  /// Of the objects that exist, and of all that ever have.
  static inline thread_local size_t heldBytes = 0, madeBytes = 0;
  /// How many levels of other objects it holds.
  unsigned depth = 0;

private:
  void claim(size_t more) {
    bytes += more;
    heldBytes += more;
    madeBytes += more;
  }

  /// Without those of the objects that it holds, which have their own tallies.
  size_t bytes = 0;
};

struct Object {
  Contents value;
  /// The expression that gave it last, for messages.
  Span span;
  Tally tally{value};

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

/// Whether `name` is that of an axis whose length the data decides.
bool isDataAxis(std::string_view name);

std::string describe(const Axis &axis);
std::string describe(llvm::ArrayRef<Axis> axes);

} // namespace ftc::recipe

#endif // FTC_FRONTENDS_RECIPE_OBJECT_H
