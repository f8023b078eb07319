// RUN: ftc-opt %s --model-arrange-products --split-input-file | FileCheck %s

!tokens_heads_a = !model.tensor<[tokens=?64, heads=2, a=32], f32>
!a_b_heads = !model.tensor<[a=32, b=48, heads=2], f32>
!tokens_heads_b = !model.tensor<[tokens=?64, heads=2, b=48], f32>

// No library takes a batch axis that comes last, so the weight is transposed.
// CHECK-LABEL: func @batch_axis_of_a_weight_moves_first
// CHECK-NEXT: %[[W:.*]] = model.broadcast %arg1 : (!a_b_heads) -> !heads_a_b
// CHECK-NEXT: %[[Y:.*]] = model.dot %arg0, %[[W]]
// CHECK-NEXT: return %[[Y]]
func.func @batch_axis_of_a_weight_moves_first(%x: !tokens_heads_a, %w: !a_b_heads) -> !tokens_heads_b {
  %y = model.dot %x, %w : (!tokens_heads_a, !a_b_heads) -> !tokens_heads_b
  return %y : !tokens_heads_b
}

// -----

!tokens_a_heads = !model.tensor<[tokens=?64, a=32, heads=2], f32>
!heads_a_b = !model.tensor<[heads=2, a=32, b=48], f32>
!tokens_b_heads = !model.tensor<[tokens=?64, b=48, heads=2], f32>

// CHECK-LABEL: func @dynamic_axis_stays_first
// CHECK-NEXT: %[[X:.*]] = model.broadcast %arg0 : (!tokens_a_heads) -> !tokens_heads_a
// CHECK-NEXT: %[[Y:.*]] = model.dot %[[X]], %arg1 {{.*}} -> !tokens_heads_b
// CHECK-NEXT: model.broadcast %[[Y]] : (!tokens_heads_b) -> !tokens_b_heads
func.func @dynamic_axis_stays_first(%x: !tokens_a_heads, %w: !heads_a_b) -> !tokens_b_heads {
  %y = model.dot %x, %w : (!tokens_a_heads, !heads_a_b) -> !tokens_b_heads
  return %y : !tokens_b_heads
}

// -----

!tokens_heads_a = !model.tensor<[tokens=?64, heads=2, a=32], f32>
!heads_a_b = !model.tensor<[heads=2, a=32, b=48], f32>
!tokens_heads_b = !model.tensor<[tokens=?64, heads=2, b=48], f32>

// CHECK-LABEL: func @interleaved_entries_need_no_copy
// CHECK-NEXT: model.dot %arg0, %arg1
// CHECK-NEXT: return
func.func @interleaved_entries_need_no_copy(%x: !tokens_heads_a, %w: !heads_a_b) -> !tokens_heads_b {
  %y = model.dot %x, %w : (!tokens_heads_a, !heads_a_b) -> !tokens_heads_b
  return %y : !tokens_heads_b
}

// -----

!tokens_heads_a_double = !model.tensor<[tokens=?64, heads=2, a=32], f64>
!a_b_heads_double = !model.tensor<[a=32, b=48, heads=2], f64>
!tokens_heads_b_double = !model.tensor<[tokens=?64, heads=2, b=48], f64>

// CHECK-LABEL: func @no_library_takes_f64
// CHECK-NEXT: model.dot %arg0, %arg1
func.func @no_library_takes_f64(%x: !tokens_heads_a_double, %w: !a_b_heads_double) -> !tokens_heads_b_double {
  %y = model.dot %x, %w : (!tokens_heads_a_double, !a_b_heads_double) -> !tokens_heads_b_double
  return %y : !tokens_heads_b_double
}
