// RUN: ftc-opt %s --exec-lower-products --split-input-file | FileCheck %s

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!a_b_half = !model.tensor<[a=4, b=6], bf16>
!b = !model.tensor<[b=6], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!a_b = !model.tensor<[a=4, b=6], f32>

// A weight in 16 bits is widened before the call, and a bias added after it.
// CHECK-LABEL: func @decode_call_epilogue
// CHECK-NEXT: %[[W:.*]] = model.cast %arg1
// CHECK-NEXT: %[[Y:.*]] = exec.product %arg0, %[[W]] : (!tokens_a, !a_b) -> !tokens_b{{$}}
// CHECK-NEXT: %[[SUM:.*]] = model.add %[[Y]], %arg2
// CHECK-NEXT: return %[[SUM]]
func.func @decode_call_epilogue(%x: !tokens_a, %w: !a_b_half, %bias: !b) -> !tokens_b {
  %y = exec.product %x, %w, %bias : (!tokens_a, !a_b_half, !b) -> !tokens_b decode_rhs {
  ^bb0(%stored: !a_b_half):
    %wide = model.cast %stored : (!a_b_half) -> !a_b
    model.yield %wide : !a_b
  } epilogue {
  ^bb0(%product: !tokens_b, %addend: !b):
    %sum = model.add %product, %addend : (!tokens_b, !b) -> !tokens_b
    model.yield %sum : !tokens_b
  }
  return %y : !tokens_b
}

// -----

!tokens_a = !model.tensor<[tokens=?64, a=4], f32>
!experts_a_b = !model.tensor<[experts=3, a=4, b=6], f32>
!tokens_b = !model.tensor<[tokens=?64, b=6], f32>
!experts_int = !model.tensor<[experts=3], i32>
!tokens_b_half = !model.tensor<[tokens=?64, b=6], bf16>

// CHECK-LABEL: func @base_and_groups_stay_with_the_call
// CHECK-NEXT: %[[Y:.*]] = exec.product %arg0, %arg1, %arg2, %arg3 : {{.*}} -> !tokens_b{{$}}
// CHECK-NEXT: model.cast %[[Y]] : (!tokens_b) -> !tokens_b_half
func.func @base_and_groups_stay_with_the_call(%x: !tokens_a, %w: !experts_a_b, %base: !tokens_b, %ends: !experts_int) -> !tokens_b_half {
  %y = exec.product %x, %w, %base, %ends : (!tokens_a, !experts_a_b, !tokens_b, !experts_int) -> !tokens_b_half epilogue {
  ^bb0(%product: !tokens_b):
    %narrow = model.cast %product : (!tokens_b) -> !tokens_b_half
    model.yield %narrow : !tokens_b_half
  }
  return %y : !tokens_b_half
}
