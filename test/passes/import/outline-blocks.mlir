// RUN: ftc-opt %s --model-outline-blocks --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=model.block --implicit-check-not=func.func

!a = !model.tensor<[a=4], f32>

// Blocks that differ only in their parameters share a function.
// CHECK-LABEL: module @blocks_share_a_function
module @blocks_share_a_function {
  model.variable parameter @w0 : !a = constant 1.0
  model.variable parameter @w1 : !a = constant 1.0

  // CHECK:      func.func private @layer(%[[X:.*]]: !a, %[[W:.*]]: !a) -> !a
  // CHECK-NEXT:   model.mul %[[X]], %[[W]]
  // CHECK:      func.func @stack(%[[X0:.*]]: !a)
  // CHECK-DAG:    %[[W0:.*]] = model.read @w0
  // CHECK-DAG:    %[[W1:.*]] = model.read @w1
  // CHECK-DAG:    %[[X1:.*]] = call @layer(%[[X0]], %[[W0]])
  // CHECK:        call @layer(%[[X1]], %[[W1]])
  func.func @stack(%x0: !a) -> !a {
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
    return %x2 : !a
  }
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK: func.func private @layer(
// CHECK: func.func private @layer_2(
// CHECK: func.func @other_ops_need_another_function
// CHECK-NEXT: call @layer(
// CHECK-NEXT: call @layer_2(
func.func @other_ops_need_another_function(%x0: !a) -> !a {
  %x1 = model.block "layer" {
    %y = model.exp %x0 : !a
    model.yield %y : !a
  } : !a
  %x2 = model.block "layer" {
    %y = model.tanh %x1 : !a
    model.yield %y : !a
  } : !a
  return %x2 : !a
}

// -----

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

// CHECK:      func.func private @layer(%{{[^,]*}}: !a) -> !a
// CHECK-NEXT:   model.constant 2.0
// CHECK:      func.func @a_constant_is_no_argument
func.func @a_constant_is_no_argument(%x0: !a) -> !a {
  %two = model.constant 2.0 : !scalar
  %x1 = model.block "layer" {
    %y = model.mul %x0, %two : (!a, !scalar) -> !a
    model.yield %y : !a
  } : !a
  return %x1 : !a
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK:      func.func private @layer(
// CHECK-NEXT:   model.exp
// CHECK:      func.func @an_inner_block_dissolves
func.func @an_inner_block_dissolves(%x0: !a) -> !a {
  %x1 = model.block "layer" {
    %y = model.block "inner" {
      %z = model.exp %x0 : !a
      model.yield %z : !a
    } : !a
    model.yield %y : !a
  } : !a
  return %x1 : !a
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: module @a_write_becomes_a_result
module @a_write_becomes_a_result {
  model.variable state @seen : !a

  // CHECK:      func.func private @layer({{.*}}) -> (!a, !a)
  // CHECK:      func.func @step
  // CHECK-NEXT:   %[[RESULTS:.*]]:2 = call @layer
  // CHECK-NEXT:   model.write @seen = %[[RESULTS]]#1
  func.func @step(%x0: !a) -> !a {
    %x1 = model.block "layer" {
      %y = model.exp %x0 : !a
      model.write @seen = %y : !a
      model.yield %y : !a
    } : !a
    return %x1 : !a
  }
}
