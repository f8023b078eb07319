// RUN: ftc-opt %s --split-input-file --model-mix-precision=accumulate --model-simplify --exec-form-products \
// RUN:   --mlir-print-local-scope | FileCheck %s

!tokens_a = !model.tensor<[tokens=?64, a=32], f32>
!tokens_r = !model.tensor<[tokens=?64, r=2], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!a_b = !model.tensor<[a=32, b=6], f32>
!r_b = !model.tensor<[r=2, b=6], f32>

// The long product comes last, and adds to the short one's result.
// CHECK-LABEL: func @adapter
// CHECK: %[[SHORT:.*]] = exec.product {{.*}}r=2{{.*}} bf16>{{$}}
// CHECK-NEXT: %[[SUM:.*]] = exec.product %{{[^,]*}}, %{{[^,]*}}, %[[SHORT]] {{.*}}a=32{{.*}} bf16>{{$}}
// CHECK-NEXT: model.cast %[[SUM]]
// CHECK-NEXT: return
func.func @adapter(%x: !tokens_a, %w: !a_b, %low: !tokens_r, %up: !r_b) -> !tokens_b {
  %base = model.dot %x, %w : (!tokens_a, !a_b) -> !tokens_b
  %term = model.dot %low, %up : (!tokens_r, !r_b) -> !tokens_b
  %y = model.add %base, %term : (!tokens_b, !tokens_b) -> !tokens_b
  return %y : !tokens_b
}

// A product with another use keeps its own result, and the sum stays in f32.
// CHECK-LABEL: func @shared
// CHECK: model.add {{.*}} f32>{{$}}
func.func @shared(%x: !tokens_a, %w: !a_b, %low: !tokens_r, %up: !r_b) -> (!tokens_b, !tokens_b) {
  %base = model.dot %x, %w : (!tokens_a, !a_b) -> !tokens_b
  %term = model.dot %low, %up : (!tokens_r, !r_b) -> !tokens_b
  %y = model.add %base, %term : (!tokens_b, !tokens_b) -> !tokens_b
  return %y, %base : !tokens_b, !tokens_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a_b = !model.tensor<[a=4, b=6], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>

// CHECK-LABEL: func @term_that_is_no_product
// CHECK: model.add {{.*}} f32>{{$}}
func.func @term_that_is_no_product(%x: !tokens_a, %w: !a_b, %residual: !tokens_b) -> !tokens_b {
  %term = model.dot %x, %w : (!tokens_a, !a_b) -> !tokens_b
  %y = model.add %residual, %term : (!tokens_b, !tokens_b) -> !tokens_b
  return %y : !tokens_b
}
