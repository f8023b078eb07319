//===- Plan.cpp - What the compiler tells the runtime ---------------------===//

#include "runtime/core/plan/Plan.h"

#include "support/Error.h"

using namespace ftc;

double ftc::countAttentionFlops(bool backward, int64_t queryWidth,
                                int64_t window,
                                std::span<const int32_t> positions) {
  int64_t pairs = 0;
  for (int64_t position : positions)
    pairs += window ? std::min(position + 1, window) : position + 1;
  // Two products forward, and five backward.
  return (backward ? 10 : 4) * double(pairs * queryWidth);
}

std::string Variable::shortName() const {
  return role == Role::Parameter || role == Role::Base
             ? name
             : name.substr(name.find('/') + 1);
}

void Variables::add(Variable variable) {
  std::vector<Variable> &peers = byRole[size_t(variable.role)];
  places[variable.name] = {variable.role, peers.size()};
  peers.push_back(std::move(variable));
}

const Variable *Variables::find(std::string_view name) const {
  auto found = places.find(name);
  if (found == places.end())
    return nullptr;
  auto [role, index] = found->second;
  return &withRole(role)[index];
}

const std::vector<Launch> &Plan::getFunction(std::string_view name) const {
  auto found = functions.find(name);
  if (found == functions.end())
    fail("the plan has no function '{}'", name);
  return found->second;
}
