// RUN: ftc-opt %s --model-differentiate --model-simplify --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=loss.minimize --implicit-check-not=gradient/fixed

!scalar = !model.tensor<[], f32>
!a = !model.tensor<[a=4], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>

// CHECK: model.variable gradient @"gradient/w" : !a
model.variable parameter @w : !a = constant 1.0
model.variable parameter @fixed : !a = constant 1.0 frozen

// The broadcast over tokens becomes a sum, which is added to earlier passes'.
// CHECK-LABEL: func @scaled
// CHECK-SAME: (%[[X:.*]]: !tokens_a)
// CHECK-DAG: %[[SO_FAR:.*]] = model.read @"gradient/w"
// CHECK-DAG: %[[SLOPE:.*]] = model.cos
// CHECK-DAG: %[[EACH:.*]] = model.mul %[[SLOPE]], %[[X]]
// CHECK-DAG: %[[PART:.*]] = model.sum %[[EACH]] : (!tokens_a) -> !a
// CHECK: %[[TOTAL:.*]] = model.add %[[SO_FAR]], %[[PART]]
// CHECK: model.write @"gradient/w" = %[[TOTAL]]
func.func @scaled(%x: !tokens_a) {
  %w = model.read @w : !a
  %fixed = model.read @fixed : !a
  %scaled = model.mul %x, %w : (!tokens_a, !a) -> !tokens_a
  %shifted = model.add %scaled, %fixed : (!tokens_a, !a) -> !tokens_a
  %y = model.sin %shifted : !tokens_a
  %loss = model.sum %y : (!tokens_a) -> !scalar
  loss.minimize %loss : !scalar
  return
}

// -----

!scalar = !model.tensor<[], f32>
!a = !model.tensor<[a=4], f32>

model.variable parameter @w0 : !a = constant 1.0
model.variable parameter @w1 : !a = constant 1.0
model.variable parameter @w2 : !a = constant 1.0

func.func private @layer(%x: !a, %w: !a) -> !a {
  %y = model.mul %x, %w : (!a, !a) -> !a
  return %y : !a
}

// The later layers share a backward function. The first has one of its own,
// since its input needs no gradient.
// CHECK-LABEL: func @stack
// CHECK: call @[[BOTH:layer.backward[^(]*]]({{.*}} -> (!a, !a)
// CHECK: call @[[BOTH]](
// CHECK: call @layer.backward{{.*}} -> !a
func.func @stack(%x0: !a) {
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

func.func @held() {
  %w = model.read @w : !scalar
  %loss = model.stop_gradient %w : !scalar
  loss.minimize %loss : !scalar
  return
}
