// RUN: ftc-opt %s --check-legality=phase=import --split-input-file --verify-diagnostics

!scalar = !model.tensor<[], f32>

func.func @a_loss_may_stay(%x: !scalar) {
  loss.minimize %x : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>

func.func @a_block(%x: !scalar) {
  // expected-error @below {{'model.block' op may not be left after the phase import}}
  %y = model.block "layer" {
    model.yield %x : !scalar
  } : !scalar
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

func.func @a_sum_over_a_micro_batch(%x: !a) {
  // expected-error @below {{no block and no sum over a micro-batch is left}}
  %y = loss.pass_sum %x : (!a) -> !scalar
  return
}
