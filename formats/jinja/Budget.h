//===- Budget.h - The time and memory that a rendering may take -----------===//

#ifndef FTC_FORMATS_JINJA_BUDGET_H
#define FTC_FORMATS_JINJA_BUDGET_H

#include <cstdint>
#include <memory>
#include <vector>

namespace ftc::jinja {

/// Bounds what its thread does with values for as long as it lives, and throws
/// a `Problem` past either bound. One filter can do any amount of work, so the
/// values count it, and not only the interpreter.
class Budget {
public:
  /// Work is counted in bytes touched. Visiting a node counts as this many.
  static constexpr size_t step = 256;

  explicit Budget(size_t steps);
  Budget(const Budget &) = delete;
  ~Budget();

  // These do nothing on a thread that has no budget.
  static void spend(size_t work);
  /// What looking for `part` bytes among `whole` takes at worst.
  static void spendOnSearch(size_t whole, size_t part);
  static void hold(size_t bytes);
  static void release(size_t bytes);

private:
  size_t workLeft;
  int64_t bytesHeld = 0;
};

/// An allocator that counts against the thread's budget.
template <typename T>
struct Budgeted {
  using value_type = T;

  Budgeted() = default;
  template <typename Other>
  Budgeted(const Budgeted<Other> &) {}

  T *allocate(size_t count) {
    Budget::hold(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T *memory, size_t count) {
    Budget::release(count * sizeof(T));
    std::allocator<T>().deallocate(memory, count);
  }
  bool operator==(const Budgeted &) const = default;
};

template <typename T>
using BudgetedVector = std::vector<T, Budgeted<T>>;

} // namespace ftc::jinja

#endif // FTC_FORMATS_JINJA_BUDGET_H
