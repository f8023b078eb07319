// RUN: ftc-opt %s --canonicalize --split-input-file | FileCheck %s

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

// CHECK-LABEL: func @times_one_and_plus_zero
// CHECK-SAME: (%[[X:.*]]: !a)
// CHECK-NEXT: return %[[X]]
func.func @times_one_and_plus_zero(%x: !a) -> !a {
  %zero = model.constant 0.0 : !scalar
  %one = model.constant 1.0 : !scalar
  %product = model.mul %one, %x : (!scalar, !a) -> !a
  %sum = model.add %product, %zero : (!a, !scalar) -> !a
  return %sum : !a
}

// -----

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

// An infinite x must still give a NaN.
// CHECK-LABEL: func @times_zero_is_kept
// CHECK: model.mul
func.func @times_zero_is_kept(%x: !a) -> !a {
  %zero = model.constant 0.0 : !scalar
  %product = model.mul %x, %zero : (!a, !scalar) -> !a
  return %product : !a
}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>
!c_d = !model.tensor<[c=2, d=12], f32>
!flat = !model.tensor<[flat=24], f32>

// CHECK-LABEL: func @reshapes_merge
// CHECK-NEXT: model.reshape %{{.*}} : (!a_b) -> !c_d
// CHECK-NEXT: return
func.func @reshapes_merge(%x: !a_b) -> !c_d {
  %flat = model.reshape %x : (!a_b) -> !flat
  %split = model.reshape %flat : (!flat) -> !c_d
  return %split : !c_d
}

// -----

!before = !model.tensor<[a=2, b=2, tokens=?64, c=2, d=2], f32>
!after = !model.tensor<[ab=4, tokens=?64, cd=4], f32>
!between = !model.tensor<[ab=4, tokens=?64, c=2, d=2], f32>

// CHECK-LABEL: func @reshapes_around_tokens_are_kept
// CHECK-COUNT-2: model.reshape
func.func @reshapes_around_tokens_are_kept(%x: !before) -> !after {
  %left = model.reshape %x : (!before) -> !between
  %right = model.reshape %left : (!between) -> !after
  return %right : !after
}

// -----

!a = !model.tensor<[a=4], f32>
!a_b = !model.tensor<[a=4, b=6], f32>

// CHECK-LABEL: func @a_broadcast_comes_last
// CHECK-NEXT: %[[NARROW:.*]] = model.exp %{{.*}} : !a{{$}}
// CHECK-NEXT: model.broadcast %[[NARROW]] : (!a) -> !a_b
func.func @a_broadcast_comes_last(%x: !a) -> !a_b {
  %wide = model.broadcast %x : (!a) -> !a_b
  %exp = model.exp %wide : !a_b
  return %exp : !a_b
}

// -----

!a = !model.tensor<[a=4], f32>
!tokens = !model.tensor<[tokens=?64], f32>
!ids = !model.tensor<[tokens=?64], i32>
!scalar = !model.tensor<[], f32>

// CHECK-LABEL: func @scatter_into_the_addend
// CHECK-SAME: (%[[TOTAL:[^:]*]]: !a,
// CHECK-NEXT: %[[SUM:.*]] = model.scatter_add %[[TOTAL]],
// CHECK-NEXT: return %[[SUM]]
func.func @scatter_into_the_addend(%total: !a, %updates: !tokens, %ids: !ids) -> !a {
  %zero = model.constant 0.0 : !scalar
  %zeros = model.broadcast %zero : (!scalar) -> !a
  %part = model.scatter_add %zeros, %updates, %ids along "a" : (!a, !tokens, !ids) -> !a
  %sum = model.add %total, %part : (!a, !a) -> !a
  return %sum : !a
}

// -----

!a = !model.tensor<[a=4], f32>
!tokens = !model.tensor<[tokens=?64], f32>
!ids = !model.tensor<[tokens=?64], i32>

// CHECK-LABEL: func @a_scatter_with_a_base_is_kept
// CHECK-NEXT: model.scatter_add
// CHECK-NEXT: model.add
func.func @a_scatter_with_a_base_is_kept(%total: !a, %base: !a, %updates: !tokens, %ids: !ids) -> !a {
  %part = model.scatter_add %base, %updates, %ids along "a" : (!a, !tokens, !ids) -> !a
  %sum = model.add %total, %part : (!a, !a) -> !a
  return %sum : !a
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: func @ops_that_change_nothing
// CHECK-NEXT: return %arg0
func.func @ops_that_change_nothing(%x: !a) -> !a {
  %0 = model.reshape %x : (!a) -> !a
  %1 = model.broadcast %0 : (!a) -> !a
  %2 = model.cast %1 : (!a) -> !a
  return %2 : !a
}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>

// CHECK-LABEL: func @flips_cancel_along_one_axis
// CHECK-NEXT: model.flip %arg0 along "b"
// CHECK-NEXT: return
func.func @flips_cancel_along_one_axis(%x: !a_b) -> !a_b {
  %0 = model.flip %x along "b" : (!a_b) -> !a_b
  %1 = model.flip %0 along "a" : (!a_b) -> !a_b
  %2 = model.flip %1 along "a" : (!a_b) -> !a_b
  return %2 : !a_b
}

// -----

!a_half = !model.tensor<[a=4], bf16>
!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: func @narrowing_undoes_widening
// CHECK-NEXT: return %arg0
func.func @narrowing_undoes_widening(%x: !a_half) -> !a_half {
  %wide = model.cast %x : (!a_half) -> !a
  %narrow = model.cast %wide : (!a) -> !a_half
  return %narrow : !a_half
}

// -----

!a = !model.tensor<[a=4], f32>
!a_half = !model.tensor<[a=4], bf16>

// CHECK-LABEL: func @widening_keeps_the_rounding
// CHECK-COUNT-2: model.cast
func.func @widening_keeps_the_rounding(%x: !a) -> !a {
  %narrow = model.cast %x : (!a) -> !a_half
  %wide = model.cast %narrow : (!a_half) -> !a
  return %wide : !a
}

// -----

!a_b = !model.tensor<[a=4, b=6], f32>
!flat_half = !model.tensor<[flat=24], bf16>
!flat = !model.tensor<[flat=24], f32>

// CHECK-LABEL: func @narrowing_comes_before_a_reshape
// CHECK-NEXT: model.cast
// CHECK-NEXT: model.reshape
func.func @narrowing_comes_before_a_reshape(%x: !a_b) -> !flat_half {
  %flat = model.reshape %x : (!a_b) -> !flat
  %narrow = model.cast %flat : (!flat) -> !flat_half
  return %narrow : !flat_half
}
