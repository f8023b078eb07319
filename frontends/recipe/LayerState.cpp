//===- LayerState.cpp - What a layer keeps between micro-batches ---===//
//
// State is saved as a frozen parameter is. A step's micro-batches gather what
// they add to it in a second variable, and the update adds that only if the
// step is sound. So a skipped or interrupted step leaves no trace. The new
// value is an ordinary result of the forward pass, which recomputation has no
// use for.
//
//===----------------------------------------------------------------------===//

#include "frontends/recipe/Tracer.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

VariableOp Tracer::getChange(VariableOp state) {
  return getVariable(Role::Gradient, "change/" + state.getSymName().str(),
                     state.getType());
}

Value Tracer::readLayerState(VariableOp state) {
  Value saved = b.read(state);
  if (phase != Phase::Training)
    return saved;
  VariableOp change = getChange(state);
  Value soFar = passWrites.lookup(change);
  return b.add(saved, soFar ? soFar : b.read(change));
}

void Tracer::keepLayerState() {
  if (phase != Phase::Training)
    return;
  for (const auto &[name, state, before] : frame().state) {
    const Object &local = frame().locals[name];
    if (local.tensor() == before)
      continue;
    Value after = conform(local, VariableOp(state).getType());
    passWrites[getChange(state)] =
        b.unary<StopGradientOp>(b.sub(after, b.read(state)));
    changedState.insert(state);
  }
}

void Tracer::finishMicroBatch() {
  for (auto [variable, value] : passWrites.takeVector())
    b.write(variable, value);
}

void Tracer::commitLayerState(Value isSound) {
  for (VariableOp state : changedState) {
    Value saved = b.read(state);
    VariableOp change = getChange(state);
    passWrites[state] = b.select(isSound, b.add(saved, b.read(change)), saved);
    passWrites[change] = b.zeros(change.getType());
  }
  finishMicroBatch();
}

} // namespace ftc::recipe
