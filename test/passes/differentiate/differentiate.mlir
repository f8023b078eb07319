// RUN: ftc-opt %s --model-differentiate --model-simplify --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=loss.minimize --implicit-check-not=gradient/fixed

!a = !model.tensor<[a=4], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!scalar = !model.tensor<[], f32>

// A weight's gradient is summed over the tokens, and added to earlier ones.
// CHECK-LABEL: module @a_broadcast_becomes_a_sum
module @a_broadcast_becomes_a_sum {
  // CHECK: model.variable gradient @"gradient/w" : !a
  model.variable parameter @w : !a = constant 1.0

  // CHECK: func @step(%[[X:.*]]: !tokens_a)
  // CHECK-DAG: %[[SO_FAR:.*]] = model.read @"gradient/w"
  // CHECK-DAG: %[[SLOPE:.*]] = model.cos
  // CHECK-DAG: %[[EACH:.*]] = model.mul %[[SLOPE]], %[[X]]
  // CHECK-DAG: %[[PART:.*]] = model.sum %[[EACH]] : (!tokens_a) -> !a
  // CHECK: %[[TOTAL:.*]] = model.add %[[SO_FAR]], %[[PART]]
  // CHECK: model.write @"gradient/w" = %[[TOTAL]]
  func.func @step(%x: !tokens_a) {
    %w = model.read @w : !a
    %scaled = model.mul %x, %w : (!tokens_a, !a) -> !tokens_a
    %y = model.sin %scaled : !tokens_a
    %loss = model.sum %y : (!tokens_a) -> !scalar
    loss.minimize %loss : !scalar
    return
  }
}

// -----

!scalar = !model.tensor<[], f32>

// CHECK-LABEL: module @a_frozen_parameter_gets_no_gradient
module @a_frozen_parameter_gets_no_gradient {
  model.variable parameter @w : !scalar = constant 1.0
  model.variable parameter @fixed : !scalar = constant 1.0 frozen

  // CHECK: model.write @"gradient/w"
  // CHECK-NEXT: return
  func.func @step() {
    %w = model.read @w : !scalar
    %fixed = model.read @fixed : !scalar
    %loss = model.mul %w, %fixed : (!scalar, !scalar) -> !scalar
    loss.minimize %loss : !scalar
    return
  }
}

// -----

!vocab = !model.tensor<[vocab=20], f32>
!tokens_int = !model.tensor<[tokens=?64], i32>
!tokens = !model.tensor<[tokens=?64], f32>
!scalar = !model.tensor<[], f32>

// CHECK-LABEL: module @a_lookup_scatters_into_the_gradient
module @a_lookup_scatters_into_the_gradient {
  model.variable parameter @table : !vocab = constant 1.0

  // CHECK: %[[SO_FAR:.*]] = model.read @"gradient/table"
  // CHECK: %[[TOTAL:.*]] = model.scatter_add %[[SO_FAR]],
  // CHECK: model.write @"gradient/table" = %[[TOTAL]]
  func.func @step(%ids: !tokens_int) {
    %table = model.read @table : !vocab
    %found = model.take %table, %ids along "vocab" : (!vocab, !tokens_int) -> !tokens
    %loss = model.sum %found : (!tokens) -> !scalar
    loss.minimize %loss : !scalar
    return
  }
}

// -----

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

model.variable parameter @w0 : !a = constant 1.0
model.variable parameter @w1 : !a = constant 1.0
model.variable parameter @w2 : !a = constant 1.0

func.func private @layer(%x: !a, %w: !a) -> !a {
  %y = model.mul %x, %w : (!a, !a) -> !a
  return %y : !a
}

// The later layers share a backward function. The first has one of its own,
// since its input needs no gradient.
// CHECK-LABEL: func @layers_share_a_backward_function
// CHECK: call @[[BOTH:layer.backward[^(]*]]({{.*}} -> (!a, !a)
// CHECK: call @[[BOTH]](
// CHECK: call @layer.backward{{.*}} -> !a
func.func @layers_share_a_backward_function(%x0: !a) {
  %w0 = model.read @w0 : !a
  %w1 = model.read @w1 : !a
  %w2 = model.read @w2 : !a
  %x1 = call @layer(%x0, %w0) : (!a, !a) -> !a
  %x2 = call @layer(%x1, %w1) : (!a, !a) -> !a
  %x3 = call @layer(%x2, %w2) : (!a, !a) -> !a
  %loss = model.sum %x3 : (!a) -> !scalar
  loss.minimize %loss : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>

// expected-error @below {{the loss has no gradient for 'w', so it would never be trained}}
model.variable parameter @w : !scalar = constant 1.0

func.func @a_parameter_that_is_held_constant() {
  %w = model.read @w : !scalar
  %loss = model.stop_gradient %w : !scalar
  loss.minimize %loss : !scalar
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

model.variable parameter @w : !a = constant 1.0

func.func @an_op_without_a_rule() {
  %w = model.read @w : !a
  // expected-error @below {{'loss.pass_sum' op has no gradient}}
  %loss = loss.pass_sum %w : (!a) -> !scalar
  loss.minimize %loss : !scalar
  return
}
