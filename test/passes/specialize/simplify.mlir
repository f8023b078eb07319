// RUN: ftc-opt %s --model-simplify | FileCheck %s

!scalar = !model.tensor<[], f32>
!a = !model.tensor<[a=4], f32>
!a_b = !model.tensor<[a=4, b=6], f32>
!c_d = !model.tensor<[c=2, d=12], f32>
!flat = !model.tensor<[flat=24], f32>
!ids = !model.tensor<[tokens=?64], i32>
!tokens = !model.tensor<[tokens=?64], f32>

// CHECK-LABEL: func @identities
// CHECK-SAME: (%[[X:.*]]: !a)
// CHECK-NEXT: return %[[X]]
func.func @identities(%x: !a) -> !a {
  %zero = model.constant 0.0 : !scalar
  %one = model.constant 1.0 : !scalar
  %product = model.mul %one, %x : (!scalar, !a) -> !a
  %sum = model.add %product, %zero : (!a, !scalar) -> !a
  return %sum : !a
}

// An infinite x must still give a NaN.
// CHECK-LABEL: func @times_zero
// CHECK: model.mul
func.func @times_zero(%x: !a) -> !a {
  %zero = model.constant 0.0 : !scalar
  %product = model.mul %x, %zero : (!a, !scalar) -> !a
  return %product : !a
}

// CHECK-LABEL: func @reshapes
// CHECK-NEXT: model.reshape %{{.*}} : (!a_b) -> !c_d
// CHECK-NEXT: return
func.func @reshapes(%x: !a_b) -> !c_d {
  %flat = model.reshape %x : (!a_b) -> !flat
  %split = model.reshape %flat : (!flat) -> !c_d
  return %split : !c_d
}

!before = !model.tensor<[a=2, b=2, tokens=?64, c=2, d=2], f32>
!between = !model.tensor<[ab=4, tokens=?64, c=2, d=2], f32>
!after = !model.tensor<[ab=4, tokens=?64, cd=4], f32>

// CHECK-LABEL: func @reshapes_around_tokens
// CHECK-COUNT-2: model.reshape
func.func @reshapes_around_tokens(%x: !before) -> !after {
  %left = model.reshape %x : (!before) -> !between
  %right = model.reshape %left : (!between) -> !after
  return %right : !after
}

// CHECK-LABEL: func @broadcast_last
// CHECK-NEXT: %[[NARROW:.*]] = model.exp %{{.*}} : !a{{$}}
// CHECK-NEXT: model.broadcast %[[NARROW]] : (!a) -> !a_b
func.func @broadcast_last(%x: !a) -> !a_b {
  %wide = model.broadcast %x : (!a) -> !a_b
  %exp = model.exp %wide : !a_b
  return %exp : !a_b
}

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

// CHECK-LABEL: func @scatter_with_a_base
// CHECK-NEXT: model.scatter_add
// CHECK-NEXT: model.add
func.func @scatter_with_a_base(%total: !a, %base: !a, %updates: !tokens, %ids: !ids) -> !a {
  %part = model.scatter_add %base, %updates, %ids along "a" : (!a, !tokens, !ids) -> !a
  %sum = model.add %total, %part : (!a, !a) -> !a
  return %sum : !a
}

// CHECK-LABEL: func @repeated
// CHECK-NEXT: %[[EXP:.*]] = model.exp
// CHECK-NEXT: return %[[EXP]], %[[EXP]]
func.func @repeated(%x: !a) -> (!a, !a) {
  %first = model.exp %x : !a
  %second = model.exp %x : !a
  return %first, %second : !a, !a
}
