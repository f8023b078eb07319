// RUN: ftc-opt %s --exec-form-products | FileCheck %s

!tokens = !model.tensor<[tokens=?64], f32>
!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!b_a = !model.tensor<[b=6, a=4], f32>

// CHECK-LABEL: func @linear
// CHECK-NEXT: exec.product {{.*}} : (!tokens_a, !b_a) -> !tokens_b
func.func @linear(%x: !tokens_a, %w: !b_a) -> !tokens_b {
  %y = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
  return %y : !tokens_b
}

// CHECK-LABEL: func @row_by_row
// CHECK-NEXT: model.dot
func.func @row_by_row(%x: !tokens_a) -> !tokens {
  %y = model.dot %x, %x : (!tokens_a, !tokens_a) -> !tokens
  return %y : !tokens
}

// CHECK-LABEL: func @weight_gradient
// CHECK-SAME: %[[SO_FAR:[^ ]*]]: !b_a)
// CHECK-NEXT: %[[TOTAL:.*]] = exec.product %{{.*}}, %{{.*}}, %[[SO_FAR]] :
// CHECK-NEXT: return %[[TOTAL]]
func.func @weight_gradient(%x: !tokens_a, %gradient: !tokens_b, %so_far: !b_a) -> !b_a {
  %part = model.dot %gradient, %x : (!tokens_b, !tokens_a) -> !b_a
  %total = model.add %so_far, %part : (!b_a, !b_a) -> !b_a
  return %total : !b_a
}

// CHECK-LABEL: func @addend_is_still_needed
// CHECK-NEXT: exec.product {{.*}} : (!tokens_b, !tokens_a) -> !b_a
// CHECK-NEXT: model.add
func.func @addend_is_still_needed(%x: !tokens_a, %gradient: !tokens_b, %so_far: !b_a) -> (!b_a, !b_a) {
  %part = model.dot %gradient, %x : (!tokens_b, !tokens_a) -> !b_a
  %total = model.add %so_far, %part : (!b_a, !b_a) -> !b_a
  return %total, %so_far : !b_a, !b_a
}

// CHECK-LABEL: func @product_is_still_needed
// CHECK-NEXT: exec.product {{.*}} : (!tokens_b, !tokens_a) -> !b_a
// CHECK-NEXT: model.add
func.func @product_is_still_needed(%x: !tokens_a, %gradient: !tokens_b, %so_far: !b_a) -> (!b_a, !b_a) {
  %part = model.dot %gradient, %x : (!tokens_b, !tokens_a) -> !b_a
  %total = model.add %so_far, %part : (!b_a, !b_a) -> !b_a
  return %total, %part : !b_a, !b_a
}
