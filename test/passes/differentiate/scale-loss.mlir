// RUN: ftc-opt %s --loss-scale | FileCheck %s

!scalar = !model.tensor<[], f32>
!double = !model.tensor<[], f64>
!a = !model.tensor<[a=4], f32>

// CHECK: model.variable input @"step/loss_scale" : !scalar_double
model.variable parameter @w : !a = constant 1.0

func.func private @rule(!a, !a) -> !a

// What is reported stays as it was.
// CHECK-LABEL: func @accumulate
// CHECK-SAME: (%[[LOSS:[^:]*]]:
// CHECK: loss.report "loss" = %[[LOSS]]
// CHECK-DAG: %[[SCALE:.*]] = model.read @"step/loss_scale"
// CHECK-DAG: %[[WIDE:.*]] = model.cast %[[LOSS]]
// CHECK: %[[SCALED:.*]] = model.mul %[[WIDE]], %[[SCALE]]
// CHECK: loss.minimize %[[SCALED]]
func.func @accumulate(%loss: !scalar) {
  loss.report "loss" = %loss : !scalar
  loss.minimize %loss : !scalar
  return
}

// CHECK-LABEL: func @measure
// CHECK-DAG: %[[SCALED:.*]] = optimizer.gradient_norm
// CHECK-DAG: %[[SCALE:.*]] = model.read @"step/loss_scale"
// CHECK: %[[NORM:.*]] = model.div %[[SCALED]], %[[SCALE]]
// CHECK: return %[[NORM]]
func.func @measure() -> !double {
  %norm = optimizer.gradient_norm 2.0 : !double
  return %norm : !double
}

// CHECK-LABEL: func @update
// CHECK-SAME: (%[[CLIP:[^:]*]]:
// CHECK: %[[SCALE:.*]] = model.read @"step/loss_scale"
// CHECK: %[[FACTOR:.*]] = model.div %[[CLIP]], %[[SCALE]]
// CHECK: optimizer.apply @rule to @w slots [] scale %[[FACTOR]]
func.func @update(%clip: !double) {
  optimizer.apply @rule to @w slots [] scale %clip : !double
  return
}
