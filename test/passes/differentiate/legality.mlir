// RUN: ftc-opt %s --check-legality=phase=differentiate --split-input-file --verify-diagnostics

!scalar = !model.tensor<[], f32>

func.func @a_loss(%x: !scalar) {
  // expected-error @below {{no op of the loss dialect}}
  loss.minimize %x : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>

func.func @a_held_value(%x: !scalar) {
  // expected-error @below {{no stop_gradient is left}}
  %y = model.stop_gradient %x : !scalar
  return
}
