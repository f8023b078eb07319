// RUN: ftc-opt %s --model-simplify --split-input-file | FileCheck %s

!a = !model.tensor<[a=4], f32>
!scalar = !model.tensor<[], f32>

// The model dialect's canonicalizers run first, and then equal ops merge.
// CHECK-LABEL: func @identities_then_repeats
// CHECK-NEXT: %[[EXP:.*]] = model.exp
// CHECK-NEXT: return %[[EXP]], %[[EXP]]
func.func @identities_then_repeats(%x: !a) -> (!a, !a) {
  %one = model.constant 1.0 : !scalar
  %same = model.mul %x, %one : (!a, !scalar) -> !a
  %first = model.exp %x : !a
  %second = model.exp %same : !a
  return %first, %second : !a, !a
}

// -----

!a = !model.tensor<[a=4], f32>

// CHECK-LABEL: func @unused_work_goes
// CHECK-NEXT: return
func.func @unused_work_goes(%x: !a) {
  %y = model.exp %x : !a
  return
}

// -----

!scalar = !model.tensor<[], f32>

// A kernel's exp rounds otherwise than the host's.
// CHECK-LABEL: func @constants_are_not_computed
// CHECK: model.exp
func.func @constants_are_not_computed() -> !scalar {
  %two = model.constant 2.0 : !scalar
  %y = model.exp %two : !scalar
  return %y : !scalar
}
