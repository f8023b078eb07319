// RUN: ftc-opt %s --exec-plan --split-input-file --verify-diagnostics | FileCheck %s

!tokens_heads_a = !model.tensor<[tokens=?64, heads=2, a=32], f32>
!heads_a_b = !model.tensor<[heads=2, a=32, b=48], f32>
!tokens_heads_b = !model.tensor<[tokens=?64, heads=2, b=48], f32>

model.variable input @x : !tokens_heads_a
model.variable state @w : !heads_a_b
model.variable output @y : !tokens_heads_b

// CHECK-LABEL: exec.program @heads_interleave
// CHECK-NEXT: exec.gemm {{.*}} strides [64, 48, 96]
// CHECK-SAME: batch = 2 : i64, batch_strides = array<i64: 32, 1536, 48>, k = 32 : i64, m = #tokens, n = 48 : i64}
func.func @heads_interleave() {
  %x = model.read @x : !tokens_heads_a
  %w = model.read @w : !heads_a_b
  %y = exec.product %x, %w : (!tokens_heads_a, !heads_a_b) -> !tokens_heads_b
  model.write @y = %y : !tokens_heads_b
  return
}

// -----

!tokens_a_b = !model.tensor<[tokens=?64, a=32, b=48], f32>
!tokens_c_b = !model.tensor<[tokens=?64, c=16, b=48], f32>
!tokens_a_c = !model.tensor<[tokens=?64, a=32, c=16], f32>

model.variable input @x : !tokens_a_b
model.variable input @w : !tokens_c_b
model.variable output @y : !tokens_a_c

// CHECK-LABEL: exec.program @batch_follows_a_count
// CHECK-NEXT: exec.gemm {{.*}} strides [48, 48, 16]
// CHECK-SAME: batch = #tokens, batch_strides = array<i64: 1536, 768, 512>, k = 48 : i64, m = 32 : i64, n = 16 : i64, transpose_b}
func.func @batch_follows_a_count() {
  %x = model.read @x : !tokens_a_b
  %w = model.read @w : !tokens_c_b
  %y = exec.product %x, %w : (!tokens_a_b, !tokens_c_b) -> !tokens_a_c
  model.write @y = %y : !tokens_a_c
  return
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!experts_a_b = !model.tensor<[experts=3, a=4, b=6], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!experts_int = !model.tensor<[experts=3], i32>

model.variable input @x : !tokens_a
model.variable state @w : !experts_a_b
model.variable output @y : !tokens_b
model.variable input @ends : !experts_int

// CHECK-LABEL: exec.program @groups_of_rows
// CHECK-NEXT: exec.gemm {{.*}} strides [4, 6, 6]
// CHECK-SAME: batch = 3 : i64, batch_strides = array<i64: 0, 24, 0>, group_ends = {{.*}} m = #tokens, n = 6 : i64}
func.func @groups_of_rows() {
  %x = model.read @x : !tokens_a
  %w = model.read @w : !experts_a_b
  %ends = model.read @ends : !experts_int
  %y = exec.product %x, %w, %ends : (!tokens_a, !experts_a_b, !experts_int) -> !tokens_b
  model.write @y = %y : !tokens_b
  return
}

// -----

!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!experts_a_b = !model.tensor<[experts=3, a=4, b=6], f32>
!experts_int = !model.tensor<[experts=3], i32>

model.variable input @x : !tokens_b
model.variable input @w : !tokens_a
model.variable state @y : !experts_a_b
model.variable input @ends : !experts_int

// CHECK-LABEL: exec.program @gradient_of_each_group
// CHECK-NEXT: exec.gemm {{.*}} strides [4, 6, 6]
// CHECK-SAME: batch_strides = array<i64: 0, 0, 24>, group_ends = {{.*}} k = #tokens, m = 4 : i64, n = 6 : i64, transpose_a}
func.func @gradient_of_each_group() {
  %x = model.read @x : !tokens_b
  %w = model.read @w : !tokens_a
  %ends = model.read @ends : !experts_int
  %y = exec.product %x, %w, %ends : (!tokens_b, !tokens_a, !experts_int) -> !experts_a_b
  model.write @y = %y : !experts_a_b
  return
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a_b = !model.tensor<[a=4, b=6], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>

model.variable input @x : !tokens_a
model.variable state @w : !a_b
model.variable output @y : !tokens_b

func.func @epilogue_must_be_lowered() {
  %x = model.read @x : !tokens_a
  %w = model.read @w : !a_b
  // expected-error @below {{can't be planned}}
  %y = exec.product %x, %w : (!tokens_a, !a_b) -> !tokens_b epilogue {
  ^bb0(%product: !tokens_b):
    model.yield %product : !tokens_b
  }
  model.write @y = %y : !tokens_b
  return
}
