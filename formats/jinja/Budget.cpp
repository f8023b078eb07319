//===- Budget.cpp - The time and memory that a rendering may take ---------===//

#include "formats/jinja/Budget.h"

#include "formats/jinja/Text.h"

namespace ftc::jinja {

static thread_local Budget *currentBudget = nullptr;

Budget::Budget(size_t steps) : workLeft(steps * step) { currentBudget = this; }
Budget::~Budget() { currentBudget = nullptr; }

void Budget::spend(size_t work) {
  if (!currentBudget)
    return;
  if (work > currentBudget->workLeft)
    throw Problem("the template takes too many steps");
  currentBudget->workLeft -= work;
}

void Budget::spendOnSearch(size_t whole, size_t part) {
  constexpr size_t bytesComparedAtOnce = 64;
  if (part <= whole)
    spend((whole - part + 1) * (1 + part / bytesComparedAtOnce));
}

void Budget::hold(size_t bytes) {
  constexpr int64_t maxBytes = 512 << 20;
  spend(bytes);
  if (currentBudget && (currentBudget->bytesHeld += int64_t(bytes)) > maxBytes)
    throw Problem("the template takes more than 512 MiB of memory");
}

void Budget::release(size_t bytes) {
  if (currentBudget)
    currentBudget->bytesHeld -= int64_t(bytes);
}

} // namespace ftc::jinja
