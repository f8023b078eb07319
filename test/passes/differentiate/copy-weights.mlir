// RUN: ftc-opt %s --model-copy-weights | FileCheck %s --implicit-check-not=copy/wide

!a = !model.tensor<[a=4], f32>
!a_half = !model.tensor<[a=4], bf16>

// CHECK-DAG: model.variable copy @"copy/direct"
// CHECK-DAG: model.variable copy @"copy/passed"
model.variable parameter @direct : !a = constant 1.0
model.variable parameter @passed : !a = constant 1.0
model.variable parameter @wide : !a = constant 1.0

// The layer is given the copy in place of the weight. An activation is still
// narrowed where it is used.
// CHECK:      func private @layer(%[[X:[^:]*]]: {{[^,]*}}, %[[W:[^:]*]]: {{[^,]*}})
// CHECK-NEXT:   %[[NARROW:.*]] = model.cast %[[X]]
// CHECK-NEXT:   return %[[NARROW]], %[[W]]
func.func private @layer(%x: !a, %w: !a) -> (!a_half, !a_half) {
  %narrow_x = model.cast %x : (!a) -> !a_half
  %narrow_w = model.cast %w : (!a) -> !a_half
  return %narrow_x, %narrow_w : !a_half, !a_half
}

// CHECK-LABEL: func @prepare
// CHECK-NEXT: %[[WIDE:.*]] = model.read @direct
// CHECK-NEXT: %[[NARROW:.*]] = model.cast %[[WIDE]]
// CHECK-NEXT: model.write @"copy/direct" = %[[NARROW]]
// CHECK: model.write @"copy/passed"

// CHECK-LABEL: func @forward
// CHECK-NOT: model.cast
// CHECK: %[[DIRECT:.*]] = model.read @"copy/direct"
// CHECK: %[[PASSED:.*]] = model.read @"copy/passed"
// CHECK: call @layer(%{{.*}}, %[[PASSED]])
// CHECK: return %[[DIRECT]]
func.func @forward() -> !a_half {
  %direct = model.read @direct : !a
  %narrow = model.cast %direct : (!a) -> !a_half
  %wide = model.read @wide : !a
  %x = model.exp %wide : !a
  %passed = model.read @passed : !a
  %y:2 = call @layer(%x, %passed) : (!a, !a) -> (!a_half, !a_half)
  return %narrow : !a_half
}
