// RUN: ftc-opt %s --model-differentiate --model-recompute --model-simplify --split-input-file | FileCheck %s
// RUN: ftc-opt %s --model-differentiate --model-recompute=all --model-simplify --split-input-file \
// RUN:   | FileCheck %s --check-prefix=ALL --implicit-check-not=@layer.forward
// RUN: ftc-opt %s --model-differentiate --model-recompute=save-pointwise --model-simplify --split-input-file \
// RUN:   | FileCheck %s --check-prefix=POINTWISE

!b_a = !model.tensor<[b=6, a=4], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!scalar = !model.tensor<[], f32>

// The product is saved, and the tanh is cheaper to compute again.
// CHECK-LABEL: module @a_product_is_saved
module @a_product_is_saved {
  model.variable parameter @w : !b_a = normal 1.0

  // CHECK: func private @layer.forward
  // CHECK-NEXT:    %[[PRODUCT:.*]] = model.dot
  // CHECK-NEXT:    %[[Y:.*]] = model.tanh %[[PRODUCT]]
  // CHECK-NEXT:    return %[[Y]], %[[PRODUCT]] :
  // CHECK: func private @layer.backward
  // CHECK-SAME:    %[[SAVED:[^ ]*]]: !tokens_b) ->
  // CHECK-NOT:     model.dot {{.*}} -> !tokens_b
  // CHECK:         model.tanh %[[SAVED]]

  // ALL: func private @layer.backward
  // ALL:         %[[PRODUCT:.*]] = model.dot {{.*}} -> !tokens_b
  // ALL:         model.tanh %[[PRODUCT]]
  func.func private @layer(%x: !tokens_a, %w: !b_a) -> !tokens_b {
    %product = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
    %y = model.tanh %product : !tokens_b
    return %y : !tokens_b
  }

  // CHECK: func @step
  // CHECK:         %[[FORWARD:.*]]:2 = call @layer.forward(
  // CHECK:         call @layer.backward({{.*}}, %[[FORWARD]]#1)

  // ALL: func @step
  // ALL:         call @layer(
  // ALL:         call @layer.backward(
  func.func @step(%x: !tokens_a) {
    %w = model.read @w : !b_a
    %y = call @layer(%x, %w) : (!tokens_a, !b_a) -> !tokens_b
    %loss = model.sum %y : (!tokens_b) -> !scalar
    loss.minimize %loss : !scalar
    return
  }
}

// -----

!a = !model.tensor<[a=4], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens = !model.tensor<[tokens=?64], f32>
!scalar = !model.tensor<[], f32>

// CHECK-LABEL: module @a_reduction_is_saved
module @a_reduction_is_saved {
  model.variable parameter @w : !a = normal 1.0

  // CHECK: func private @layer.forward({{.*}}) -> (!tokens_a, !tokens)
  func.func private @layer(%x: !tokens_a, %z: !tokens_a, %w: !a) -> !tokens_a {
    %total = model.sum %x : (!tokens_a) -> !tokens
    %y = model.mul %total, %w : (!tokens, !a) -> !tokens_a
    return %y : !tokens_a
  }

  func.func @step(%x: !tokens_a, %z: !tokens_a) {
    %w = model.read @w : !a
    %y = call @layer(%x, %z, %w) : (!tokens_a, !tokens_a, !a) -> !tokens_a
    %loss = model.sum %y : (!tokens_a) -> !scalar
    loss.minimize %loss : !scalar
    return
  }
}

// -----

!a = !model.tensor<[a=4], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!scalar = !model.tensor<[], f32>

// CHECK-LABEL: module @pointwise_work_is_saved_only_if_asked
module @pointwise_work_is_saved_only_if_asked {
  model.variable parameter @w : !a = normal 1.0

  // CHECK-NOT: @layer.forward
  // CHECK: func @step
  // POINTWISE-LABEL: module @pointwise_work
  // POINTWISE: func private @layer.forward({{.*}}) -> (!tokens_a, !tokens_a)
  func.func private @layer(%x: !tokens_a, %z: !tokens_a, %w: !a) -> !tokens_a {
    %both = model.mul %x, %z : (!tokens_a, !tokens_a) -> !tokens_a
    %y = model.mul %both, %w : (!tokens_a, !a) -> !tokens_a
    return %y : !tokens_a
  }

  func.func @step(%x: !tokens_a, %z: !tokens_a) {
    %w = model.read @w : !a
    %y = call @layer(%x, %z, %w) : (!tokens_a, !tokens_a, !a) -> !tokens_a
    %loss = model.sum %y : (!tokens_a) -> !scalar
    loss.minimize %loss : !scalar
    return
  }
}
