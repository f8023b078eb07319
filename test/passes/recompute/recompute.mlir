// RUN: ftc-opt %s --model-differentiate --model-recompute --model-simplify | FileCheck %s --check-prefix=NONE
// RUN: ftc-opt %s --model-differentiate --model-recompute=all --model-simplify \
// RUN:   | FileCheck %s --check-prefix=ALL --implicit-check-not=@layer.forward

!scalar = !model.tensor<[], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!b_a = !model.tensor<[b=6, a=4], f32>

model.variable parameter @w : !b_a = normal 1.0

// The product is saved, and the tanh is cheaper to compute again.
// NONE-LABEL: func private @layer.forward
// NONE-NEXT:    %[[PRODUCT:.*]] = model.dot
// NONE-NEXT:    %[[Y:.*]] = model.tanh %[[PRODUCT]]
// NONE-NEXT:    return %[[Y]], %[[PRODUCT]] :
// NONE-LABEL: func private @layer.backward
// NONE-SAME:    %[[SAVED:[^ ]*]]: !tokens_b) ->
// NONE-NOT:     model.dot {{.*}} -> !tokens_b
// NONE:         model.tanh %[[SAVED]]

// ALL-LABEL: func private @layer.backward
// ALL:         %[[PRODUCT:.*]] = model.dot {{.*}} -> !tokens_b
// ALL:         model.tanh %[[PRODUCT]]
func.func private @layer(%x: !tokens_a, %w: !b_a) -> !tokens_b {
  %product = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
  %y = model.tanh %product : !tokens_b
  return %y : !tokens_b
}

// NONE-LABEL: func @step
// NONE:         %[[FORWARD:.*]]:2 = call @layer.forward(
// NONE:         call @layer.backward({{.*}}, %[[FORWARD]]#1)

// ALL-LABEL: func @step
// ALL:         call @layer(
// ALL:         call @layer.backward(
func.func @step(%x: !tokens_a) {
  %w = model.read @w : !b_a
  %y = call @layer(%x, %w) : (!tokens_a, !b_a) -> !tokens_b
  %loss = model.sum %y : (!tokens_b) -> !scalar
  loss.minimize %loss : !scalar
  return
}
