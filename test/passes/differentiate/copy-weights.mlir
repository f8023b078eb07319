// RUN: ftc-opt %s --split-input-file --model-copy-weights | FileCheck %s --implicit-check-not=copy/wide

!a = !model.tensor<[a=4], f32>
!a_half = !model.tensor<[a=4], bf16>

// A weight is narrowed once, by `prepare`, and no longer in each micro-batch.
// CHECK: model.variable copy @"copy/w" : !a_half
model.variable parameter @w : !a = constant 1.0

// CHECK-LABEL: func @prepare
// CHECK: model.write @"copy/w"
// CHECK-LABEL: func @reads_the_copy
// CHECK: %[[COPY:.*]] = model.read @"copy/w"
// CHECK-NEXT: return %[[COPY]]
func.func @reads_the_copy() -> !a_half {
  %w = model.read @w : !a
  %narrow = model.cast %w : (!a) -> !a_half
  return %narrow : !a_half
}

// -----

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

// -----

!a = !model.tensor<[a=4], f32>
!a_half = !model.tensor<[a=4], bf16>

model.variable parameter @w : !a = constant 1.0

// CHECK-LABEL: func private @needs_both_widths
// CHECK-SAME: (%[[WIDE:[^:]*]]: !a, %[[COPY:[^:]*]]: !a_half)
// CHECK-NEXT: return %[[WIDE]], %[[COPY]]
func.func private @needs_both_widths(%w: !a) -> (!a, !a_half) {
  %narrow = model.cast %w : (!a) -> !a_half
  return %w, %narrow : !a, !a_half
}

func.func @caller() {
  %w = model.read @w : !a
  %y:2 = call @needs_both_widths(%w) : (!a) -> (!a, !a_half)
  return
}

// -----

!a = !model.tensor<[a=4], f32>
!a_half = !model.tensor<[a=4], bf16>

model.variable parameter @w : !a = constant 1.0

// CHECK-LABEL: func private @not_always_a_weight
// CHECK-NEXT: model.cast
// CHECK-NOT: @prepare
func.func private @not_always_a_weight(%w: !a) -> !a_half {
  %narrow = model.cast %w : (!a) -> !a_half
  return %narrow : !a_half
}

func.func @caller(%activation: !a) {
  %w = model.read @w : !a
  %first = call @not_always_a_weight(%w) : (!a) -> !a_half
  %second = call @not_always_a_weight(%activation) : (!a) -> !a_half
  return
}
