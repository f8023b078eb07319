// RUN: ftc-opt %s --exec-form-products --split-input-file | FileCheck %s

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!b_a = !model.tensor<[b=6, a=4], f32>

// The library adds a weight's gradient to the total so far, in place.
// CHECK-LABEL: func @weight_gradient
// CHECK-SAME: %[[SO_FAR:[^ ]*]]: !b_a)
// CHECK-NEXT: %[[TOTAL:.*]] = exec.product %{{.*}}, %{{.*}}, %[[SO_FAR]] :
// CHECK-NEXT: return %[[TOTAL]]
func.func @weight_gradient(%x: !tokens_a, %gradient: !tokens_b, %so_far: !b_a) -> !b_a {
  %part = model.dot %gradient, %x : (!tokens_b, !tokens_a) -> !b_a
  %total = model.add %so_far, %part : (!b_a, !b_a) -> !b_a
  return %total : !b_a
}

// -----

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

// -----

!tokens_heads_a = !model.tensor<[tokens=?64, heads=2, a=32], f32>
!heads_a_b = !model.tensor<[heads=2, a=32, b=48], f32>
!tokens_heads_b = !model.tensor<[tokens=?64, heads=2, b=48], f32>

// CHECK-LABEL: func @batch_of_heads
// CHECK-NEXT: exec.product
func.func @batch_of_heads(%x: !tokens_heads_a, %w: !heads_a_b) -> !tokens_heads_b {
  %y = model.dot %x, %w : (!tokens_heads_a, !heads_a_b) -> !tokens_heads_b
  return %y : !tokens_heads_b
}

// -----

!tokens_heads_a = !model.tensor<[tokens=?64, heads=2, a=32], f32>
!a_b_heads = !model.tensor<[a=32, b=48, heads=2], f32>
!tokens_heads_b = !model.tensor<[tokens=?64, heads=2, b=48], f32>

// CHECK-LABEL: func @batch_axis_last_is_no_matrix
// CHECK-NEXT: model.dot
func.func @batch_axis_last_is_no_matrix(%x: !tokens_heads_a, %w: !a_b_heads) -> !tokens_heads_b {
  %y = model.dot %x, %w : (!tokens_heads_a, !a_b_heads) -> !tokens_heads_b
  return %y : !tokens_heads_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!b_a_half = !model.tensor<[b=6, a=4], bf16>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!b_a = !model.tensor<[b=6, a=4], f32>

// CHECK-LABEL: func @weight_is_decoded_in_the_product
// CHECK-NEXT: exec.product %arg0, %arg1 : (!tokens_a, !b_a_half) -> !tokens_b decode_rhs {
// CHECK:        model.cast {{.*}} -> !b_a
func.func @weight_is_decoded_in_the_product(%x: !tokens_a, %stored: !b_a_half) -> !tokens_b {
  %w = model.cast %stored : (!b_a_half) -> !b_a
  %y = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
  return %y : !tokens_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!b_a_half = !model.tensor<[b=6, a=4], bf16>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!b_a = !model.tensor<[b=6, a=4], f32>

// CHECK-LABEL: func @shared_weight_is_decoded_once
// CHECK-NEXT: %[[W:.*]] = model.cast
// CHECK-NEXT: exec.product %arg0, %[[W]] : (!tokens_a, !b_a) -> !tokens_b{{$}}
func.func @shared_weight_is_decoded_once(%x: !tokens_a, %stored: !b_a_half) -> (!tokens_b, !b_a) {
  %w = model.cast %stored : (!b_a_half) -> !b_a
  %y = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
  return %y, %w : !tokens_b, !b_a
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!experts_int = !model.tensor<[experts=3], i32>
!experts_a_b = !model.tensor<[experts=3, a=4, b=6], f32>

// CHECK-LABEL: func @base_comes_before_the_groups
// CHECK-NEXT: exec.product %arg0, %arg1, %arg3, %arg2
// CHECK-NEXT: return
func.func @base_comes_before_the_groups(%x: !tokens_a, %dy: !tokens_b, %ends: !experts_int, %so_far: !experts_a_b) -> !experts_a_b {
  %part = exec.product %x, %dy, %ends : (!tokens_a, !tokens_b, !experts_int) -> !experts_a_b
  %total = model.add %so_far, %part : (!experts_a_b, !experts_a_b) -> !experts_a_b
  return %total : !experts_a_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a_b = !model.tensor<[a=4, b=6], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>

// CHECK-LABEL: func @no_sum_before_an_epilogue
// CHECK: model.add
func.func @no_sum_before_an_epilogue(%x: !tokens_a, %w: !a_b, %so_far: !tokens_b) -> !tokens_b {
  %y = exec.product %x, %w : (!tokens_a, !a_b) -> !tokens_b epilogue {
  ^bb0(%product: !tokens_b):
    %bent = model.tanh %product : !tokens_b
    model.yield %bent : !tokens_b
  }
  %total = model.add %so_far, %y : (!tokens_b, !tokens_b) -> !tokens_b
  return %total : !tokens_b
}

// -----

!tokens_heads_a = !model.tensor<[tokens=?64, heads=2, a=32], f32>
!tokens_few_a = !model.tensor<[tokens=?64, few=2, a=32], f32>
!tokens_heads_few = !model.tensor<[tokens=?64, heads=2, few=2], f32>

// CHECK-LABEL: func @tiny_entries_stay_in_a_kernel
// CHECK-NEXT: model.dot
func.func @tiny_entries_stay_in_a_kernel(%x: !tokens_heads_a, %y: !tokens_few_a) -> !tokens_heads_few {
  %z = model.dot %x, %y : (!tokens_heads_a, !tokens_few_a) -> !tokens_heads_few
  return %z : !tokens_heads_few
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!b_a = !model.tensor<[b=6, a=4], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>

// CHECK-LABEL: func @addend_fuses_for_less
// CHECK: model.add
func.func @addend_fuses_for_less(%x: !tokens_a, %w: !b_a, %z: !tokens_b) -> !tokens_b {
  %bent = model.tanh %z : !tokens_b
  %y = model.dot %x, %w : (!tokens_a, !b_a) -> !tokens_b
  %total = model.add %bent, %y : (!tokens_b, !tokens_b) -> !tokens_b
  return %total : !tokens_b
}

// -----

!image = !model.tensor<[examples=?2, height=4, width=4, channel=3], f32>
!features = !model.tensor<[examples=?2, height=4, width=4, out=5], f32>
!filter = !model.tensor<[out=5, y=1, x=1, channel=3], f32>

// CHECK-LABEL: func @filter_gradient
// CHECK-NEXT: model.convolution filter %arg0, %arg1, %arg2
// CHECK-NEXT: return
func.func @filter_gradient(%x: !image, %dy: !features, %so_far: !filter) -> !filter {
  %part = model.convolution filter %x, %dy {stride = array<i64: 1, 1>, padding = array<i64: 0, 0>, dilation = array<i64: 1, 1>}
      : (!image, !features) -> !filter
  %total = model.add %so_far, %part : (!filter, !filter) -> !filter
  return %total : !filter
}

// -----

!image = !model.tensor<[examples=?2, height=4, width=4, channel=3], f32>
!filter = !model.tensor<[out=5, y=1, x=1, channel=3], f32>
!features = !model.tensor<[examples=?2, height=4, width=4, out=5], f32>

// CHECK-LABEL: func @output_of_a_convolution_takes_no_sum
// CHECK: model.add
func.func @output_of_a_convolution_takes_no_sum(%x: !image, %w: !filter, %skip: !features) -> !features {
  %y = model.convolution output %x, %w {stride = array<i64: 1, 1>, padding = array<i64: 0, 0>, dilation = array<i64: 1, 1>}
      : (!image, !filter) -> !features
  %total = model.add %skip, %y : (!features, !features) -> !features
  return %total : !features
}
