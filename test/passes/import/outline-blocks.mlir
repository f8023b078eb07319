// RUN: ftc-opt %s --model-outline-blocks | FileCheck %s --implicit-check-not=model.block --implicit-check-not=func.func

!scalar = !model.tensor<[], f32>
!a = !model.tensor<[a=4], f32>

model.variable parameter @w0 : !a = constant 1.0
model.variable parameter @w1 : !a = constant 1.0

// Blocks that differ in their parameters share a function.
// CHECK:      func.func private @layer(%[[X:.*]]: !a, %[[W:.*]]: !a) -> !a
// CHECK-NEXT:   model.mul %[[X]], %[[W]]

// One with other ops gets its own, along with its constants and inner blocks.
// CHECK:      func.func private @[[OTHER:layer.+]](%{{[^,]*}}: !a) -> !a
// CHECK-NEXT:   model.constant 2.0
// CHECK-NEXT:   model.mul

// CHECK:     func.func @stack(%[[X0:.*]]: !a)
// CHECK-DAG:   %[[W0:.*]] = model.read @w0
// CHECK-DAG:   %[[W1:.*]] = model.read @w1
// CHECK-DAG:   %[[X1:.*]] = call @layer(%[[X0]], %[[W0]])
// CHECK-DAG:   %[[X2:.*]] = call @layer(%[[X1]], %[[W1]])
// CHECK:       call @[[OTHER]](%[[X2]])
func.func @stack(%x0: !a) -> !a {
  %two = model.constant 2.0 : !scalar
  %x1 = model.block "layer" {
    %w = model.read @w0 : !a
    %y = model.mul %x0, %w : (!a, !a) -> !a
    model.yield %y : !a
  } : !a
  %x2 = model.block "layer" {
    %w = model.read @w1 : !a
    %y = model.mul %x1, %w : (!a, !a) -> !a
    model.yield %y : !a
  } : !a
  %x3 = model.block "layer" {
    %y = model.block "inner" {
      %z = model.mul %x2, %two : (!a, !scalar) -> !a
      model.yield %z : !a
    } : !a
    model.yield %y : !a
  } : !a
  return %x3 : !a
}
